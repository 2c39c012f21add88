"""Carries a change of interface over to the code that lags behind it."""
