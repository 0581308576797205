"""Measurements; each runs as python -m benchmarks.NAME."""
