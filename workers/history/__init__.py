"""Finds the culprit and the last good commit."""
