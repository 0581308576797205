"""Erasing conversations: on request, and when the retention period is over."""
