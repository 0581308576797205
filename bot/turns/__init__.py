"""Inbox, worker and delivery: one path for every platform."""
