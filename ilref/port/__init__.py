"""The IR as source code: one printer, and a small table for each language."""
