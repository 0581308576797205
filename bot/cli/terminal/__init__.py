"""The terminal: lines in, replies out."""
