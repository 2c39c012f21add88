"""Repositories on a forge, as people use them."""
