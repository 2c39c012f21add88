"""Mends code that breaks the rules of CUDA graphs: fixed addresses, and no waiting."""
