"""Runs a vertex shader and a pixel shader as a pair, with a small rasteriser between them."""
