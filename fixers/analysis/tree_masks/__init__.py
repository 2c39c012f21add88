"""Compares the attention masks of a run with the oracle: their draft trees' ancestor closure."""

from fixers.analysis.tree_masks.oracle import prove_mask

__all__ = ["prove_mask"]
