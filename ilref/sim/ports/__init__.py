"""A kernel's port as an object, and running it on an OpenCL device."""
