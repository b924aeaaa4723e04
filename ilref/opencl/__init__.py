"""OpenCL C to IL text. `compiler.py` has the stages in order."""
