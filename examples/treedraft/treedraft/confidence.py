"""Tells when a drafter is sure enough to go deeper."""

from treedraft.sampling import probabilities


def margin(logits):
    """How far the best token leads the second, from 0 to 1."""
    best, second = probabilities(logits, k=2).topk(2).values
    return float(best - second)
