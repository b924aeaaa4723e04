"""Machine code: its words, its listings, the rules of the hardware, and lifting it to the IR."""
