"""The keyword and vector indexes, which are derived from the database."""
