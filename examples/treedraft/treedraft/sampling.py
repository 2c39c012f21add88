"""Turns logits into probabilities."""

import torch


def probabilities(logits, k=None):
    """A softmax, over the best `k` tokens if that is given."""
    if k is not None:
        logits = logits.masked_fill(logits < logits.topk(k).values[-1], -torch.inf)
    return logits.softmax(-1)
