"""Speed and memory: `python -m benchmarks.speed [PART...]`."""
