"""Fixes an attention mask that does not fit its draft tree."""
