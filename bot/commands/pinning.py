"""Decides whether a command's author could have seen a pull request's head commit.

A forge does not say which head a comment was written for, and its webhooks come in any order.
"""

from collections.abc import Sequence
from itertools import takewhile

from bot.service.inbox import Arrival

MARGIN_SECONDS = 2
"""Clocks differ, and nobody has read a commit that is younger than this."""


def head_records(history: Sequence[Arrival], head: str) -> list[Arrival]:
    """The records of `head` since the pull request last had another."""
    heads = (arrival for arrival in reversed(history) if arrival.kind == "pull_head")
    return list(takewhile(lambda arrival: arrival.commit == head, heads))


def came_before(record: Arrival, command: Arrival) -> bool:
    """Whether the head on `record` was surely there when the comment was written."""
    comment = command.comment
    if comment is None or record.order > command.order:
        return False
    # People may comment right after a push of their own.
    is_own = record.actor == comment.author and not (record.caught_up or command.caught_up)
    return is_own or record.at + MARGIN_SECONDS <= comment.created_at.timestamp()
