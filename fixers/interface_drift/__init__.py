"""Updates the code that a change of interface left behind."""
