"""Reproduces a failure, finds its culprit, searches for a patch and proves it."""
