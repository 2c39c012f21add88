"""Mends tensors that are on another device, or of another dtype, than their partners."""
