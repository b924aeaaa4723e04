"""Runs two kernels on the same inputs, and says where their results differ."""
