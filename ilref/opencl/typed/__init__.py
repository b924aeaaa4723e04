"""From pycparser's tree to the typed one."""
