"""What the OpenCL C compiler refuses as too large. AMD's longest sample has 18 KiB and expands to 12,000 tokens."""

SOURCE_BYTES = 4 * 2**20  # Of each file.
TOKENS = 1_000_000  # All that the preprocessor reads or makes, counting each include and each expansion.
TOKEN_LENGTH = 65_536
INCLUDE_DEPTH = 64
FINDINGS = 100
STEPS = 1_000_000  # Statements and instructions, with every call written out where it is made.
UNROLLED_TRIPS = 1_024
UNROLLED_INSTRUCTIONS = 100_000  # Past these, `#pragma unroll` is not obeyed, even for the rest of a loop.
TYPE_BYTES = 2**31 - 1
PRIVATE_BYTES = 2**18
CONSTANT_BYTES = 2**16
CONSTANT_ARGUMENTS = 13  # cb2 to cb14.
UAVS = 12
SAMPLERS = 16
