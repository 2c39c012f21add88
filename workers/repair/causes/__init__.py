"""Repairs failures that have several causes: one patch on top of another, proved together."""
