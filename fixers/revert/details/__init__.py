"""Finds changes smaller than a line, by comparing today's file with the same file undone."""
