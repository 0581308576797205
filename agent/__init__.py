"""What the bot thinks. It knows no chat platform."""
