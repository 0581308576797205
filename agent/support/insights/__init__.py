"""How the bot is doing, and what the documents lack."""
