"""Tickets, saved answers, feedback and insights."""
