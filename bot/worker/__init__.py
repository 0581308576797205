"""Answering stored messages, and a worker's periodic jobs."""
