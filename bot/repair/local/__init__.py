"""Repairs of a person's checkout: `fix` and `submit`."""
