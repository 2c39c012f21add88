"""Decides what a run can see: files, variables, the network and the interpreter."""
