"""The records that describe the language and the hardware, and the ways to find them."""
