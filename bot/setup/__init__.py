"""Gets a repository and a machine ready for the bot."""
