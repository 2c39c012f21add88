"""Drafts several candidates for each place."""

from treedraft.tree import DraftTree
from treedraft.workers.base import Worker

CHOICES = [[0], [1], [0, 0], [0, 1], [1, 0]]


class TreeWorker(Worker):
    def __init__(self, target, drafter, mode):
        assert mode.is_tree(), f"{mode.name} cannot draft a tree"
        super().__init__(target)
        self.drafter = drafter
        self.tree = DraftTree(CHOICES)

    def _propose(self, context):
        paths = [[]]
        for choice, parent in zip(self.tree.choices, self.tree.parents[1:], strict=True):
            ranked = self.drafter.next_logits(context + paths[parent]).argsort(descending=True)
            paths.append([*paths[parent], int(ranked[choice[-1]])])
        return self.tree, [path[-1] for path in paths[1:]]
