"""Offers the limit that would hold, as a choice. It is a patch only if a person asks for it."""

import ast
from dataclasses import replace

from fixers.proposal import Edit, Kind, Proposal
from fixers.syntax.calls import add_argument, keyword
from workers.repair.candidate import Candidate
from workers.repair.measure.tolerance import Spread
from workers.repair.report import Rejection
from workers.repair.state import RepairState
from workers.repair.stop import Rejected, Stop
from workers.trials.goal import Goal


def offer_looser_limit(spread: Spread, goal: Goal, state: RepairState) -> None:
    if not (spread.is_noise and spread.file.is_test):
        return
    candidate = Candidate(state.harness.source).then(_proposal(spread))
    # The gate repeats a patch under these seeds, and shows that the base fails under them.
    if len(spread.failing_seeds) < len(spread.now):
        goal = replace(goal, failing_seeds=spread.failing_seeds)
    try:
        proved = state.search.gate.prove(candidate, goal)
    except (Rejected, Stop) as refusal:
        why = refusal.summary if isinstance(refusal, Stop) else str(refusal)
        state.search.rejected.append(Rejection(fixer="limit", why=why, diff=candidate.diff))
        return
    if state.request.intent == "loosen":
        state.proved = replace(proved, reason="A person asked for the looser limit.")
    else:
        state.add_choice(proved.choice("loosen"))


def _proposal(spread: Spread) -> Proposal:
    seeds, what = (
        len(spread.now),
        f"`{spread.limit.keyword}`" if spread.limit.keyword else "the limit",
    )
    return Proposal(
        fixer="limit",
        kind=Kind.LIMIT,
        title="Loosen the limit of a test",
        root_cause=f"The limit is missed under {len(spread.failing_seeds)} of {seeds} seeds.",
        fix=f"Set {what} to {spread.holding:g}, which holds under all {seeds} seeds tried.",
        edits=(_edit(spread),),
        exhibits=(spread.exhibit,),
        doubts=("A looser limit also lets a real fault of that size pass.",),
    )


def _edit(spread: Spread) -> Edit:
    file, limit, number = spread.file, spread.limit, f"{spread.holding:g}"
    if not (limit.keyword and isinstance(limit.node, ast.Call)):
        return file.replace(limit.node, number)
    if given := keyword(limit.node, limit.keyword):
        return file.replace(given.value, number)
    # torch wants both or neither, and `approx` drops its relative tolerance for a lone `abs`.
    other = limit.relative_keyword
    is_needed = other and spread.relative and not keyword(limit.node, other)
    rest = f", {other}={spread.relative:g}" if is_needed else ""
    return add_argument(file, limit.node, f"{limit.keyword}={number}{rest}")
