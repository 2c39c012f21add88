import torch

from treedraft.tree import DraftTree
from treedraft.verify import accept, score_tree


def assert_scores_match_plain_decoding(target, prompt, tree):
    drafts = list(range(1, len(tree.parents)))
    scores = score_tree(target, prompt, drafts, tree)
    paths = [[]]
    for token, parent in zip(drafts, tree.parents[1:], strict=True):
        paths.append([*paths[parent], token])
    plain = torch.stack([target.next_logits(prompt + path) for path in paths])
    torch.testing.assert_close(scores, plain)


def test_each_node_is_scored_as_its_own_path(target, prompt):
    tree = DraftTree([[0], [1], [0, 0], [0, 1], [1, 0]])
    assert_scores_match_plain_decoding(target, prompt, tree)


def test_a_wrong_draft_still_gains_one_token(target, prompt):
    (right,) = target.greedy(prompt, 1)
    assert accept(target, prompt, [(right + 1) % 32], DraftTree([[0]])) == [right]
