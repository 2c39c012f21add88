import pytest
import torch

from treedraft.confidence import margin
from treedraft.model import DEVICE
from treedraft.sampling import probabilities


def test_probabilities_sum_to_one(target, prompt):
    assert float(probabilities(target.next_logits(prompt)).sum()) == pytest.approx(1)


def test_only_the_best_tokens_are_kept(target, prompt):
    assert int(probabilities(target.next_logits(prompt), k=3).count_nonzero()) == 3


def test_a_tie_leaves_no_margin():
    assert margin(torch.tensor([2.0, 2.0, 1.0], device=DEVICE)) == 0
