"""The native engine. Only `engine` and `host` need llvmlite, so the OpenCL engine can share the analyses."""
