"""Talks to GitHub, GitHub Enterprise and Gitea, through their API and through git."""
