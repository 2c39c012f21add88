"""Reads failures: their tracebacks, whether two are the same, and what is at fault."""
