"""Tickets and what happens on them."""
