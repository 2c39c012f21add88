"""Drafts one run of tokens."""

from treedraft.tree import DraftTree
from treedraft.workers.base import Worker


class ChainWorker(Worker):
    def __init__(self, target, drafter, depth=3):
        super().__init__(target)
        self.drafter = drafter
        self.tree = DraftTree([0] * (n + 1) for n in range(depth))

    def _propose(self, context):
        return self.tree, self.drafter.greedy(context, len(self.tree.choices))
