import pytest

from treedraft.limits import count_nodes, draft_depth


def test_the_root_counts_as_a_node():
    assert count_nodes(width=2, depth=3) == 7


@pytest.mark.parametrize(("width", "depth"), [(0, 3), (8, 8), (100, 100)])
def test_impossible_drafts_are_refused(width, depth):
    with pytest.raises(ValueError):
        count_nodes(width, depth)


@pytest.mark.parametrize(
    ("requested", "room", "depth"), [(None, 10, 3), (None, 2, 2), (1, 10, 1), (5, 10, 5), (5, 4, 4)]
)
def test_depth_follows_the_request_while_there_is_room(requested, room, depth):
    assert draft_depth(requested, room) == depth


def test_a_depth_of_zero_turns_drafting_off():
    assert draft_depth(0, room=10) == 0
