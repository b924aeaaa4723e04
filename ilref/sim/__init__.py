"""Runs programs: bindings, the launch, and the two engines."""
