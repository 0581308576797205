"""How the bot is reached and run."""
