"""What research and persona share: their orders, their model calls, their spending and being stopped."""
