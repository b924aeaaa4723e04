"""What the readers refuse as too large. The longest real program known has under 7,000 lines, nested 18 deep."""

SOURCE_BYTES = 16 * 2**20
LINES = 500_000
LINE_LENGTH = 500_000
STATEMENTS = 500_000  # With every macro and function written out where it is called.
DEPTH = 128  # Blocks and calls inside one another. The compiler recurses this deep.
JOINED_LENGTH = 20_000  # Of a line that holds several statements.
SPLIT_ATTEMPTS = 30_000  # Pieces of such lines that are tried as statements, a few for each real one.
FINDINGS = 1_000
