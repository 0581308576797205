"""How the bot is reached and run."""

__version__ = "0.1.0"  # not in the package's metadata, which a Procfile host never installs
