"""For a hang across ranks: which collective each rank waits in, and which never reached it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from fixers.problem import Failure, Frame, Raised
from fixers.proposal import Exhibit
from fixers.source import Source
from fixers.syntax.names import last_name
from fixers.wording import abridged, shorten

# mpi4py is compiled and leaves no frame, so its calls are known by name.
_MPI_COLLECTIVE = re.compile(
    r"barrier|bcast|(all)?(gather|reduce)v?|scatterv?|alltoall[vw]?|reduce_scatter(_block)?",
    re.IGNORECASE,
)
_BETWEEN_TWO = re.compile(r"s?send|recv|sendrecv|probe", re.IGNORECASE)
_MOST_RANKS = 32


def waiting_ranks(failure: Failure, source: Source) -> Exhibit | None:
    ranks = {one.rank: one for one in failure.chain if one.rank is not None}
    if failure.phase != "timeout" or len(ranks) < 2:
        return None
    calls = {rank: _waits_in(ranks[rank], source) for rank in sorted(ranks)}
    rows = [f"rank {rank} {_state(ranks[rank], call, source)}" for rank, call in calls.items()]
    lines = [*_absences(calls, ranks), *rows[:_MOST_RANKS]]
    return Exhibit(title="Where the ranks wait", text="\n".join(lines))


def _absences(calls: dict[int, str | None], ranks: dict[int, Raised]) -> Iterator[str]:
    """For the collective in which most ranks wait; for each, if that is a tie."""
    waiting = defaultdict(list)
    for rank, call in calls.items():
        if call and not _BETWEEN_TWO.fullmatch(call):
            waiting[call].append(rank)
    for call, there in waiting.items():
        absent = [rank for rank in calls if rank not in there]
        if not absent:
            yield f"Every rank waits in {call}: compare their groups, roots and earlier calls."
        elif len(there) == max(map(len, waiting.values())):
            place = _place(_own_frame(ranks[there[0]]))
            waits = f"{_ranks(there)} wait{'s' * (len(there) == 1)}"
            yield f"{_ranks(absent).capitalize()} never reached {call}{place}, where {waits}."


def _waits_in(stack: Raised, source: Source) -> str | None:
    frame = _own_frame(stack)
    if stack.type == "Exit" or frame is None:
        return None
    below = stack.frames[stack.frames.index(frame) + 1 :]
    if own := [one.function for one in below if one.path.endswith("/distributed_c10d.py")]:
        return own[0]
    statement = source[frame.path].statement_at(frame.line) if frame.path in source else None
    nodes = ast.walk(statement) if statement and not below else ()
    names = (
        last_name(node) or ""
        for node in nodes
        if isinstance(node, ast.Call) and node.lineno <= frame.line
    )
    return next(
        (n for n in names if _MPI_COLLECTIVE.fullmatch(n) or _BETWEEN_TWO.fullmatch(n)), None
    )


def _state(stack: Raised, call: str | None, source: Source) -> str:
    frame = _own_frame(stack)
    state = f"waits in {call}" if call else "is"
    if stack.type == "Exit":
        state = "has left Python; it was last" if frame else "has left Python"
    if frame is None:
        return f"{state} outside the repository's code" if state == "is" else state
    lines = source[frame.path].lines[frame.line - 1 : frame.line] if frame.path in source else []
    return f"{state}{_place(frame)}: {shorten(''.join(lines).strip(), 80)}"


def _own_frame(stack: Raised) -> Frame | None:
    return next((frame for frame in reversed(stack.frames) if frame.in_repository), None)


def _place(frame: Frame | None) -> str:
    return f" at {frame.path}:{frame.line}" if frame else ""


def _ranks(numbers: list[int]) -> str:
    return f"rank{'s' * (len(numbers) > 1)} {abridged(map(str, numbers), 8)}"
