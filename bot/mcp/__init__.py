"""`repair-bot mcp`: the bot's tools for an agent in an editor."""
