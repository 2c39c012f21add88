"""Reads tickets as people write them."""
