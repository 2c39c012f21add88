"""Checks a whole draft tree with one pass of the target model."""

import torch

from treedraft.model import DEVICE


def score_tree(target, context, drafts, tree):
    """The target's logits at every node. The root is the last token of `context`."""
    past = len(context) - 1
    size = past + len(tree.parents)
    mask = torch.ones(size, size, dtype=torch.bool, device=DEVICE).tril()
    mask[past:, past:] = tree.mask
    positions = torch.cat([torch.arange(past, device=DEVICE), past + tree.depths])
    return target.logits([*context, *drafts], positions, mask)[past:]


def accept(target, context, drafts, tree):
    """The longest drafted path that the target agrees with, and one token of its own."""
    wanted = score_tree(target, context, drafts, tree).argmax(-1).tolist()
    children = {(parent, drafts[n]): n + 1 for n, parent in enumerate(tree.parents[1:])}
    node, accepted = 0, []
    while node is not None:
        accepted.append(wanted[node])
        node = children.get((node, wanted[node]))
    return accepted
