"""Builds the worker for a mode."""

from treedraft.model import TinyModel
from treedraft.workers.branching import TreeWorker
from treedraft.workers.chain import ChainWorker


def make_worker(mode, target):
    drafter = TinyModel(noise=0.1)
    if mode.is_chain():
        return ChainWorker(target, drafter)
    return TreeWorker(target, drafter, mode)
