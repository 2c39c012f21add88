"""Compares the attention masks of a run with the oracle: their draft trees' ancestor closure."""

from fixers.analysis.tree_masks.oracle import masks_match_oracle

__all__ = ["masks_match_oracle"]
