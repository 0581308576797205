"""Logs, metrics, tracing and progress."""
