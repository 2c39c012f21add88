"""Asks a language model for a patch."""
