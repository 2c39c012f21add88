"""Asks the operator's agent and then the model, when the bot's own fixers have no patch."""

import time
from collections.abc import Sequence
from dataclasses import replace

from fixers.problem import Problem
from workers.failures.machine import environment_fault
from workers.repair.agents import brief
from workers.repair.agents.assignment import Accepted, Assignment, Ended
from workers.repair.agents.judging import PatchJudge
from workers.repair.agents.tools import Toolbox
from workers.repair.report import Choice, Intent, Outcome, RepairRequest
from workers.repair.search.loading import authors
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.ranks import best_patch
from workers.repair.search.walk import Search
from workers.repair.stop import Stop
from workers.repair.suspects import suspects
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal

_SHARE_FOR_THE_FIRST_OF_TWO = 0.6
_MAY_BE_MEANT = (
    "If the commit's change was meant, the test is stale and this patch is wrong: "
    "`--intended` updates the test."
)


def anyones_patch(
    problem: Problem, goal: Goal | None, search: Search, request: RepairRequest
) -> ProvedPatch | None:
    """`best_patch`, and if that has none or only choices, a patch by an agent or a model."""
    ending: Exception | None = None
    try:
        if proved := best_patch(problem, goal, search, request.intent):
            return proved
    except (Stop, OutOfTime) as error:
        ending = error
    stop = ending if isinstance(ending, Stop) else None
    is_open = stop is None or stop.outcome == Outcome.NO_FIX
    proved = None
    if goal and is_open and _is_worth_asking(goal, search, request.intent):
        proved = written_patch(goal, search, request, stop.choices if stop else ())
    if ending and not proved:
        raise ending
    return proved


def written_patch(
    goal: Goal, search: Search, request: RepairRequest, choices: Sequence[Choice] = ()
) -> ProvedPatch | None:
    """Asks the agent and the model for a patch. Raises `Stop` if they give only a choice.

    `choices` are those that the bot's own fixers found.
    """
    harness = search.harness
    files = {change.path: change.content or b"" for change in goal.carried}
    is_said = request.intent in ("intended", "unintended")
    with harness.budget.stage("suspects", share=0.1):
        lines = suspects(goal.failure, search, may_run=not (goal.is_slow or files))
    parts = [
        f"These tests must pass: {', '.join(goal.tests[:10])}",
        *([f"A person says that the change was {request.intent}."] if is_said else []),
        *([brief.fenced("The ticket", request.description)] if request.description else []),
        *brief.diagnosis(
            goal.failure, harness.source.with_files(files), search.culprit, lines, choices
        ),
    ]
    judge = PatchJudge(search, goal, request.intent)
    if proved := ask(Assignment(brief.REPAIR, "\n\n".join(parts), judge, goal, files), search):
        may_be_meant = any(choice.intent == "intended" for choice in choices) and not proved.reason
        return replace(proved, doubts=(*proved.doubts, *[_MAY_BE_MEANT] * may_be_meant))
    if judge.choices and search.culprit:
        by_intent = {choice.intent: choice for choice in (*judge.choices, *choices)}
        summary = (
            f"Commit `{search.culprit.commit.id[:10]}` brought the failure in, and nothing shows "
            "whether that was meant."
        )
        raise Stop(Outcome.NO_FIX, summary, choices=tuple(by_intent[i] for i in sorted(by_intent)))
    return None


def ask(assignment: Assignment[Accepted], search: Search, share: float = 1) -> Accepted | None:
    """What the first author to succeed hands in."""
    names = authors(assignment.goal, search.harness)
    for name in names:
        part = share * (1 if name == names[-1] else _SHARE_FOR_THE_FIRST_OF_TWO)
        if (accepted := _ask_one(name, assignment, search, part)) is not None:
            return accepted
    return None


def _is_worth_asking(goal: Goal, search: Search, intent: Intent | None) -> bool:
    harness = search.harness
    # With no culprit, nothing could tell whether a patch takes back the change that was meant.
    is_asked = intent in (None, "unintended") or (intent == "intended" and search.culprit)
    is_possible = authors(goal, harness) and harness.budget.left > 0
    return bool(is_asked and is_possible) and not environment_fault(goal.failure, harness.source)


def _ask_one(
    name: str, assignment: Assignment[Accepted], search: Search, share: float
) -> Accepted | None:
    harness, start = search.harness, time.monotonic()
    allowance = harness.host.agent if name == "agent" else harness.host.model
    tools = Toolbox(name, assignment, search, allowance)
    meter, budget = tools.meter, harness.budget
    caps = {
        "the budget": budget.left * share,
        "`seconds`": (allowance.seconds or budget.total) - meter.seconds,
        "`daily_seconds`": allowance.daily_seconds - meter.add()[1],
    }
    cap = min(caps, key=caps.__getitem__)
    search.fixers_asked.append(name)
    harness.host.announce("search", f"Asking the {name}")
    try:
        with budget.stage(name, caps[cap] / max(budget.left, 0.001)):
            budget.check()
            _work(name, tools)
    except (Ended, OutOfTime) as error:
        why = str(error) or f"its time under {cap} is spent"
        search.endings.append(tools.show("repair-bot", f"The {name} was asked no further: {why}."))
    finally:
        meter.add(seconds=time.monotonic() - start)
    return tools.accepted


def _work(name: str, tools: Toolbox[Accepted]) -> None:
    # The openai client takes a second to import.
    if name == "model":
        from workers.repair.agents.loop import converse

        converse(tools)
    else:
        from workers.repair.agents.command import delegate

        delegate(tools)
