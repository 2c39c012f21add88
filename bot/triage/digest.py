"""Sorts a CI run's failures into groups, and says what each group needs."""

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from bot.texts.renderer import Renderer
from bot.tickets import facts
from bot.tickets.run import CiRun
from bot.tickets.ticket import Ticket
from bot.triage.causes import Diagnosed, by_cause, diagnose
from bot.triage.waived import TriageWaivers
from fixers.frozen import Frozen
from workers.failures.comparison import Cause, is_cause_of

State = Literal["new", "open", "infrastructure", "waived"]
_ORDER: tuple[State, ...] = ("new", "open", "infrastructure", "waived")
_IN_A_FILE = re.compile(r"[^:]*\.\w+::")


class OpenWork(Frozen):
    """A repair that is under way, or a pull request that waits."""

    where: str
    """A link, or words such as `job 12`."""
    signature: str = ""
    tests: tuple[str, ...] = ()
    key: str = ""
    """That of the group which it was queued for."""


class FailureGroup(Frozen):
    key: str
    """The same for this cause in every run."""
    cause: str
    place: str | None
    """The innermost line of the repository in the traceback."""
    state: State
    why: str
    tests: tuple[str, ...]
    waived: tuple[str, ...]
    """Those of `tests` that a waiver covers."""
    gpus: tuple[str, ...]
    fastest: str
    """The test to repair: of those that are not waived, the quickest to run."""
    waiver_lines: tuple[str, ...]
    ticket: Ticket
    """What to queue for a `new` group."""


class Digest(Frozen):
    failures: int
    groups: tuple[FailureGroup, ...]
    """New ones first, and among equals the largest."""
    warnings: tuple[str, ...] = ()
    """Where the reports' failures differ from pytest's own count."""

    @property
    def remaining(self) -> list[FailureGroup]:
        return [group for group in self.groups if group.state == "new"]

    @property
    def waiver_lines(self) -> list[str]:
        return list(dict.fromkeys(line for group in self.groups for line in group.waiver_lines))

    def fields(self) -> dict[str, object]:
        """As `--json` and the job's result show it."""
        return self.model_dump(mode="json", exclude={"groups": {"__all__": {"key", "ticket"}}})

    def markdown(self, templates: Mapping[str, str] | None = None) -> str:
        return Renderer(templates).render("triage.md.j2", digest=self)


def triage(
    runs: Sequence[CiRun],
    waivers: TriageWaivers | None = None,
    open_work: Sequence[OpenWork] = (),
    gpu: str | None = None,
) -> Digest:
    """`gpu` takes the place of the type that each report names."""
    failures = [
        diagnose(case, platform)
        for run in runs
        for platform in [gpu or facts.gpu_in(run.properties)]
        for case in run.failures
    ]
    # The same run may come both as a log and as JUnit; the fuller account of a failure is kept.
    failures.sort(key=lambda failure: bool(failure.frame))
    unique = {(failure.case.test, failure.gpu): failure for failure in failures}
    waivers = waivers or TriageWaivers()
    causes = by_cause(list(unique.values()))
    groups = [_group(cause, members, waivers, open_work) for cause, members in causes.items()]
    groups.sort(key=lambda group: (_ORDER.index(group.state), -len(group.tests), group.cause))
    warnings = tuple(warning for run in runs for warning in run.warnings)
    return Digest(failures=len(unique), groups=tuple(groups), warnings=warnings)


def _group(
    cause: Cause, members: list[Diagnosed], waivers: TriageWaivers, open_work: Sequence[OpenWork]
) -> FailureGroup:
    live = [member for member in members if not waivers.covers(member.case.test, member.gpu)]
    fastest = min(live or members, key=_cost)
    fullest = max(members, key=lambda member: (bool(member.frame), len(member.headline)))
    tests = sorted({member.case.test for member in members})
    state, why = _state(cause, members, live, open_work)
    # A waiver would hide a machine's fault, and cannot stop a file from failing to import.
    to_waive = [m for m in live if state != "infrastructure" and _IN_A_FILE.match(m.case.test)]
    return FailureGroup(
        key=_key(cause),
        cause=fullest.headline,
        place=f"{fullest.frame.path}:{fullest.frame.line}" if fullest.frame else None,
        state=state,
        why=why,
        tests=tuple(tests),
        waived=tuple(sorted(set(tests) - {member.case.test for member in live})),
        gpus=tuple(sorted({member.gpu for member in members if member.gpu})),
        fastest=fastest.case.test,
        waiver_lines=tuple(waivers.line(m.case.test, m.gpu, fullest.raised.type) for m in to_waive),
        ticket=Ticket(
            title=fullest.headline[:200],
            tests=(fastest.case.test,),
            error=fastest.case.error,
            gpu=fastest.gpu,
        ),
    )


def _state(
    cause: Cause, members: list[Diagnosed], live: list[Diagnosed], open_work: Sequence[OpenWork]
) -> tuple[State, str]:
    if not live:
        return "waived", "every test is waived"
    if why := members[0].infrastructure:
        return "infrastructure", why
    tests = {member.case.test for member in members}
    for work in open_work:
        # A test may fail for a second reason, so a signature, where there is one, decides.
        is_same = is_cause_of(cause, work.signature) if work.signature else tests & set(work.tests)
        if is_same or work.key == _key(cause):
            return "open", work.where
    return "new", ""


def _key(cause: Cause) -> str:
    return hashlib.sha256(ascii(tuple(cause)).encode()).hexdigest()[:16]


def _cost(failure: Diagnosed) -> tuple[float, str]:
    seconds = failure.case.seconds
    return math.inf if seconds is None else seconds, failure.case.test
