"""What the bot may offer as its own patch. It is less than the gate lets a person do.

This is the one place where the kind of a fixer permits or forbids anything.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from fixers.lab import Culprit
from fixers.proposal import Kind, Proposal
from fixers.source import SETTINGS
from workers.git import Repository
from workers.history.culprit import last_good_source
from workers.repair.candidate import Candidate
from workers.repair.report import Patch
from workers.runner.checkout.files import is_inside
from workers.snapshot import source_at
from workers.text import decode
from workers.verify.context import StaticContext
from workers.verify.diff import Diff
from workers.verify.evidence import Finding
from workers.verify.verify import static_findings

# A rule explains each of its edits. A guess explains nothing: only the tests speak for it.
RULE_BASED = frozenset({Kind.PATTERN, Kind.DRIFT})
# These two copy their code: from a library's rules, or from history.
_COPYING = frozenset({Kind.DRIFT, Kind.REVERT})
_MAY_EDIT_TESTS = frozenset({Kind.DRIFT, Kind.SEED, Kind.LIMIT, Kind.EXPECTATION})

# The kinds of fixer that may offer a patch in spite of a doubt. Any may, if it is not listed.
_TOLERATED_FROM: dict[str, frozenset[Kind]] = {
    "copied-definition": frozenset(),
    "dead-code": frozenset(),
    "disabled-check": frozenset(),
    "fixed-condition": frozenset(),
    "function-not-run": frozenset(),
    "limit": frozenset({Kind.LIMIT}),
    "lint": frozenset(),
    "recursion": frozenset(),
    "removed-test": frozenset(),
    "settings": frozenset({Kind.PIN}),
    "skip": frozenset(),
    "swallowed-exception": frozenset(),
    "test-detection": frozenset(),
    "test-order": frozenset(),
    "unresolved": frozenset(),
    "expectation": frozenset({Kind.PIN, Kind.LIMIT, Kind.EXPECTATION}),
    "fake": frozenset({Kind.DRIFT}),
    "dropped-argument": frozenset({Kind.REVERT}),
    "removed-check": frozenset({Kind.REVERT}),
    "widened-bound": RULE_BASED | {Kind.REVERT},
    "widened-check": _COPYING,
    "special-case": _COPYING,
    "unparsed": _COPYING,
    "test-constant": _COPYING | RULE_BASED,
    "same-failure": frozenset(Kind) - {Kind.GUESS, Kind.MODEL},
}
AUTHORS = ("agent", "model")
"""The fixers that write freely, in the order in which they are asked."""
BY_A_MODEL = "A language model wrote this patch."
UNDOES_A_COMMIT = "This undoes part of a commit, whose author may have meant the change."
_ALWAYS_A_DRAFT = {
    Kind.REVERT: UNDOES_A_COMMIT,
    Kind.EXPECTATION: "This changes what a test expects.",
    Kind.GUESS: "This is a guess, and passing tests are weak evidence for one.",
}


def refusal(
    steps: Sequence[Proposal], context: StaticContext, findings: Sequence[Finding]
) -> str | None:
    """Why the bot may not offer the patch of these steps, given the gate's findings."""
    if blocking := next((finding for finding in findings if finding.level == "blocks"), None):
        return blocking.sentence
    reasons = [*_forbidden_files(steps, context), *_forbidden_doubts(steps, findings)]
    return f"Against policy: {' '.join(reasons[:3])}" if reasons else None


def doubts_of(steps: Sequence[Proposal]) -> list[str]:
    """What makes a pull request a draft, whatever the gate finds."""
    kinds = {step.kind for step in steps}
    own = [doubt for step in steps for doubt in step.doubts]
    doubts = own or [text for kind, text in _ALWAYS_A_DRAFT.items() if kind in kinds]
    is_by_a_model = Kind.MODEL in kinds or any(step.fixer in AUTHORS for step in steps)
    return [*doubts, *[BY_A_MODEL] * is_by_a_model]


def may_create(path: str, taken: Collection[str]) -> bool:
    """Whether a new file fits among a tree's files, links and submodules."""
    clashes = (
        one for one in taken if f"{path}/".startswith(f"{one}/") or one.startswith(f"{path}/")
    )
    return is_inside(path) and not any(clashes)


def violations(repository: Repository, patch: Patch, culprit: Culprit | None = None) -> list[str]:
    """Why a patch from another process may not be offered, by the checks that run nothing."""
    source = source_at(repository, patch.base).with_tests(patch.is_test)
    paths = (*patch.files, *(edit.path for edit in patch.edits))
    unknown = [path for path in paths if path not in source]
    if unknown and set(unknown) <= _written_freely(patch.steps):
        taken = repository.entries(patch.base)
        unknown = [path for path in unknown if not may_create(path, taken)]
    if unknown:
        return [f"`{unknown[0]}` is not a file of the repository."]
    try:
        proposed = Candidate.of(source, patch.edits, patch.steps).changes
    except ValueError as error:
        return [str(error)]
    context = StaticContext(Diff(source, proposed), None, last_good_source(culprit, repository))
    return [
        *filter(None, [refusal(patch.steps, context, static_findings(context))]),
        *(
            f"`{change.path}` holds a change that no fixer proposed."
            for change in patch.changes
            if change not in proposed
            and not _only_loses_waivers(
                change.path, source.or_empty(change.path).data, change.content
            )
        ),
    ]


def _forbidden_files(steps: Sequence[Proposal], context: StaticContext) -> Iterator[str]:
    for file in context.diff.files:
        if file.path in _written_freely(steps):
            # `agents.judging` sees to it that no other edit to the tests is what cures them.
            if posixpath.basename(file.path) == "conftest.py":
                yield f"`{file.path}` decides how tests run, so a model may not edit it."
            continue
        editors = _editors(file.path, steps)
        # An expectation may stand in a golden file or a snapshot, or in a doctest.
        if editors <= {Kind.EXPECTATION} or editors == {Kind.PIN}:
            continue
        if context.is_test(file):
            if not (file.is_python and editors <= _MAY_EDIT_TESTS):
                yield f"`{file.path}` belongs to the tests, which only a drift fixer may update."
        elif not file.is_python and editors != {Kind.REVERT}:
            yield f"`{file.path}` is not Python source."


def _forbidden_doubts(steps: Sequence[Proposal], findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings:
        kinds = {step.kind for step in steps}
        if finding.check == "expectation" and Kind.EXPECTATION in _editors(finding.path, steps):
            kinds -= {Kind.DRIFT}
        is_argued = finding.check == "removed-check" and any(step.proof for step in steps)
        if not (is_argued or kinds <= _TOLERATED_FROM.get(finding.check, kinds)):
            yield finding.sentence


def _written_freely(steps: Sequence[Proposal]) -> set[str]:
    return {edit.path for step in steps if step.fixer in AUTHORS for edit in step.edits}


def _editors(path: str | None, steps: Sequence[Proposal]) -> set[Kind]:
    return {step.kind for step in steps if any(edit.path == path for edit in step.edits)}


def _only_loses_waivers(path: str, old: bytes, new: bytes | None) -> bool:
    if new is None or path.endswith(".py") or SETTINGS.search(posixpath.basename(path)):
        return False
    before, after = (decode(data, path).text.splitlines() for data in (old, new))
    remaining = iter(before)
    gone = set(before) - set(after)
    return all(line in remaining for line in after) and all(
        re.search(r"\s(SKIP|XFAIL|UNSTABLE)\b", line, re.IGNORECASE) for line in gone
    )
