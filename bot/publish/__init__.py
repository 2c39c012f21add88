"""Turns a proved commit into exactly one pull request."""
