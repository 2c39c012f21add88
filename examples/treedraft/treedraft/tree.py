"""The shape of a draft."""

import torch

from treedraft.model import DEVICE


class DraftTree:
    """Node 0 is the root. Each choice is one more node, named by its path of child ranks."""

    def __init__(self, choices):
        self.choices = [list(choice) for choice in choices]
        self._build()

    @property
    def parents(self):
        paths = [[], *self.choices]
        return [-1, *(paths.index(choice[:-1]) for choice in self.choices)]

    def _build(self):
        parents = self.parents
        self.mask = torch.eye(len(parents), dtype=torch.bool, device=DEVICE)
        for node, parent in enumerate(parents):
            if parent >= 0:
                self.mask[node] |= self.mask[parent]
        self.depths = self.mask.sum(1) - 1
