"""Finding the passages that bear on a question, and judging whether they answer it."""
