"""IL as text and as tokens: read, expand macros, check, print."""
