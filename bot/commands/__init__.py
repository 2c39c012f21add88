"""`/bot` commands: parses a comment, pins it to a commit, starts its job and replies."""
