"""Research and persona: subgraphs that a turn runs."""
