"""Fetches tickets from bug trackers and from the forge's issues."""
