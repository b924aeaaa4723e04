"""The debugger and the sanitizer. Each runs an instrumented program on the NumPy engine."""
