"""What the readers refuse as too large. The longest real program known has under 7,000 lines, nested 18 deep."""

SOURCE_BYTES = 16 * 2**20
LINES = 500_000
LINE_LENGTH = 500_000
STATEMENTS = 500_000  # With every macro and function written out where it is called.
DEPTH = 128  # Blocks and calls inside one another. The compiler recurses this deep.
FINDINGS = 1_000
