"""Speculative decoding with draft trees."""
