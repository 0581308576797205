"""The chat model, local models and web search."""
