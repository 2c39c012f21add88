"""Compares the attention masks of a run with the ancestor closure of their draft trees."""
