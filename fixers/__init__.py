"""Turns a problem and source text into proposals, and does nothing else."""
