"""Slack: events in, rendering, sending."""
