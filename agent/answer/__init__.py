"""Corrective retrieval: search, grade, rewrite, web, then compose or quote."""
