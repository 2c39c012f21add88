"""Updates what a test expects, after a change that was meant."""
