"""The ways to draft."""

from enum import Enum, auto


class Mode(Enum):
    CHAIN = auto()
    TREE = auto()

    def is_chain(self):
        return self is Mode.CHAIN

    def is_tree(self):
        return self is Mode.TREE
