"""Launches a kernel that came from OpenCL C, with its arguments laid out as AMD's runtime laid them out."""
