"""The tools of a turn, and the evidence that they gather."""
