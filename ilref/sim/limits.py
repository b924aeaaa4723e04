"""How large a launch may be. Imports nothing, so that NumPy waits until a kernel runs."""

MAX_ITERATIONS = 1 << 18  # The default for each work-item, over all its loops.
MOST_PIXELS = 16384 * 16384
MOST_WORK_ITEMS = 1 << 31
LARGEST_GROUP = 1024
MOST_OUTPUT_BYTES = 8 << 30
MOST_PRIVATE_BYTES = 1 << 30  # For the work-items that run together.
MOST_BUFFER_BYTES = (1 << 34) - (1 << 20)  # As far as a 32-bit index of words reaches, less room for a wild one.
MOST_ADDRESSED_BYTES = (1 << 32) - (1 << 17)  # The same for an address in bytes.
FARTHEST_ORIGIN = 1 << 22  # Of a domain. A float still has the half of a position there.
