"""Tickets, feedback, learned answers and insights."""
