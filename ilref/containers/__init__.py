"""Files that hold programs, a module for each format."""
