"""The operation language, in which records say what they do, and its two dialects."""
