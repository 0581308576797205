"""Stored threads and turns, with their receipts."""
