"""A turn: its graph, its routing, and running it under a thread's checkpoint."""
