"""The research subgraph."""
