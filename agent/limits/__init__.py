"""How fast people may ask, and how much the chat model may be used in a day."""
