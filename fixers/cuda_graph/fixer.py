"""Proposes the patch for one broken rule of CUDA graphs."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from fixers.analysis.twins import with_twins
from fixers.cuda_graph.padding import cleared
from fixers.cuda_graph.rebinding import filled, untested
from fixers.cuda_graph.syncs import SYNC, mend_of
from fixers.cuda_graph.warm_up import restored
from fixers.cuda_graph.watching import BufferUse, GraphMemory, watch
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Kind, Proposal, Role
from fixers.source import Source
from fixers.syntax.declining import Decline
from fixers.syntax.parentheses import operand
from fixers.wording import listing

_TEXTS = {
    "binds": (
        "Fill a captured buffer in place",
        "A CUDA graph captured the memory of {names}. At {places} that name is given to another "
        "tensor, so replays go on using the old one.",
        "The new values are copied into the captured tensor.",
    ),
    "fills": (
        "Reset the padding of a captured buffer",
        "A CUDA graph reads a whole buffer of which only {names} is written, at {places}. The rest "
        "keeps the values of an earlier, longer input.",
        "The rest is set back to the buffer's padding before each replay.",
    ),
    "returns": (
        "Copy a graph's output before it is returned",
        "At {places} the caller gets {names}: the graph's memory, which each replay overwrites.",
        "The caller gets a copy.",
    ),
    "warms": (
        "Restore the state that a graph's warm-up changes",
        "The captured code writes to {names}, and the warm-up at {places} runs that code.",
        "A copy is taken before the warm-up, and put back after the capture.",
    ),
}


class CudaGraph:
    """Mends a CUDA graph that replays old values, or a sync during its capture.

    If the failing test captures a graph, it runs once more to see which memory the graph holds.

    | The fault | The patch |
    |---|---|
    | A captured buffer's name is given to another tensor | `buffer.copy_(value)` |
    | Only the front of a captured buffer is written | The rest is reset to its padding value |
    | The graph's own output is returned | `.clone()` |
    | The warm-up advances a state | It is copied before, and restored after the capture |
    | `.item()`, a branch on a tensor or a boolean index | Tensor operations, as `torch.where` |
    | A check or a log line reads a tensor | It runs only outside capture |

    A class that replays its own graph makes such a check before each replay. The padding value is
    the one that the code resets the buffer to, or makes it with. Other methods that misuse the
    same buffer are mended too.

    It names the line but offers no patch where a buffer grows, or where the host needs the value:
    for a shape, a loop or a statistic.
    """

    name = "cuda-graph"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not (isinstance(problem, Failure) and problem.frames):
            return
        if SYNC.search(problem.cause.message):
            try:
                for one in self._for_sync(problem, source, lab):
                    yield with_twins(one, source, problem)
            except Decline as reason:
                lab.decline(str(reason))
            return
        uses, memory = watch(problem, source, lab)
        for n, found in enumerate(filter(None, _faults(uses, memory, lab))):
            title, cause, fix = _TEXTS[found[0].how]
            names = listing(use.file.code(use.node) for use in found)
            cause = cause.format(names=names, places=listing(use.place for use in found))
            if edits := _edits(found, lab, REQUIRED):
                edits += _edits(list(untested(found, uses)), lab, OPTIONAL)
                yield Proposal(
                    fixer=self.name,
                    title=title,
                    root_cause=cause,
                    fix=fix,
                    edits=tuple(edits),
                    fallback=bool(n),
                )
            elif not found[0].may_be_shorter:
                lab.decline(f"{cause} No safe way was found to write it in place.")

    def _for_sync(self, failure: Failure, source: Source, lab: Lab) -> Iterator[Proposal]:
        frame = failure.frames[0]
        if frame.path not in source:
            return
        code = source[frame.path].lines[frame.line - 1].strip()
        cause = (
            f"`{code}` at `{frame.path}:{frame.line}` makes the host wait for the GPU while a "
            "CUDA graph is captured, which CUDA refuses."
        )
        if mend := mend_of(failure, source):
            title, fix, edits, doubts = mend
            yield Proposal(
                fixer=self.name,
                title=title,
                root_cause=cause,
                fix=fix,
                edits=tuple(edits),
                doubts=doubts,
            )
        else:
            lab.decline(f"{cause} The host needs that value, so it must be read outside the graph.")


def _faults(uses: list[BufferUse], memory: GraphMemory, lab: Lab) -> Iterator[list[BufferUse]]:
    """The uses to mend together, likeliest first."""
    rebound = (use for use in uses if use.how == "binds" and use.captured)
    # A new view of the same memory is no fault.
    moved = [u for u in rebound if not (u.after and {s.address for s in u.after} <= memory.read)]
    yield moved
    yield [replace(use, may_be_shorter=True) for use in moved]
    inputs = [(u, s) for u in uses for s in u.captured if s.address not in memory.written]
    partial = list({id(use): use for use, state in inputs if state.is_partial}.values())
    # One function fills a batch. Another may fill a cache, whose rest must stay.
    functions = {use.statement: use.file.function_at(use.statement.lineno) for use in partial}
    for function in dict.fromkeys(functions.values()):
        yield [use for use in partial if functions[use.statement] is function]
    # A commit that took the copy out may have meant to.
    culprit = lab.culprit()
    if not (culprit and re.search(r"(?m)^-.*clone", culprit.diff)):
        outputs = (use for use in uses if use.how == "returns")
        yield [use for use in outputs if any(s.address in memory.made for s in use.after)]
    warmed = (use for use in uses if use.how == "warms")
    yield [use for use in warmed if any(s.address in memory.written for s in use.before)]


def _edits(uses: list[BufferUse], lab: Lab, role: Role) -> list[Edit]:
    edits: list[Edit | None] = []
    for _, same in groupby(uses, key=lambda use: use.statement):
        first, *others = same
        if first.how == "binds":
            edits.append(filled([first, *others], lab, role))
        elif first.how == "fills":
            edits.append(cleared(first, lab, role))
        elif first.how == "warms":
            edits += restored(first.file, first.statement, [use.node for use in (first, *others)])
        elif not isinstance(first.node, ast.Tuple):
            edits.append(
                first.file.replace(first.node, f"{operand(first.file, first.node)}.clone()", role)
            )
    return list(dict.fromkeys(filter(None, edits)))
