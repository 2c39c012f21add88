"""Mends overflow, rounding that adds up, and wrong fill values."""
