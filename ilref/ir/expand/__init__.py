"""From each tier to the next: `whole` gives machine operations, and `primitives` what an engine runs."""
