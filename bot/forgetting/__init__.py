"""Erasure as chat sees it: the posts that showed somebody's words, and `/footnote forget`."""
