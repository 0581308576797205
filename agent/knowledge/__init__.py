"""Readers, chunking, sync, indexes and search."""
