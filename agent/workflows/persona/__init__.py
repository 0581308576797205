"""The simulated-customer subgraph."""
