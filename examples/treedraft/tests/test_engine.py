import pytest

from treedraft.engine import make_worker
from treedraft.modes import Mode
from treedraft.workers.branching import TreeWorker


@pytest.mark.parametrize("mode", Mode, ids=lambda mode: mode.name.lower())
def test_output_is_that_of_plain_decoding(mode, target, prompt):
    worker = make_worker(mode, target)
    assert worker.generate(prompt, 12) == target.greedy(prompt, 12)
    assert worker.rounds < 12


def test_a_chain_mode_cannot_draft_a_tree(target):
    with pytest.raises(AssertionError):
        TreeWorker(target, target, Mode.CHAIN)
