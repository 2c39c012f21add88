"""Writes the proposal for a widening, with the doubts that make it a draft pull request."""

from collections.abc import Iterator

from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.assertion import message
from fixers.assertion.copies import with_copies
from fixers.assertion.evidence import Intent
from fixers.lab import Lab
from fixers.problem import Failure
from fixers.proposal import Proposal, Widening
from fixers.source import Source
from fixers.syntax.history import scope_path
from fixers.syntax.names import Function, first_line, function_of_test
from fixers.syntax.words import title
from fixers.wording import listed


def proposals(way: list[Intent], failure: Failure, lab: Lab, fixer: str) -> Iterator[Proposal]:
    """The widening with its message updated; then without, in case a test matches the old one."""
    plain = _proposal(way, failure, lab, fixer)
    edit = message.update(way[0].check, way[0].option) if len(way) == 1 else None
    if edit:
        worded = {"edits": (*plain.edits, edit), "fix": f"{plain.fix} Its message says so."}
        yield with_copies(plain.model_copy(update=worded), way)
    unworded = {"fallback": plain.fallback or bool(edit)}
    yield with_copies(plain.model_copy(update=unworded), way)


def _proposal(way: list[Intent], failure: Failure, lab: Lab, fixer: str) -> Proposal:
    check, source = way[0].check, way[0].context.source
    options = [intent.option for intent in way]
    admits = frozenset().union(*(option.admits for option in options))
    states = listed(sorted(admits))
    where = ".".join(scope_path(check.file, check.statement)) or check.file.path
    return Proposal(
        fixer=fixer,
        title=title(f"Accept {states} in `{where}`", "Widen a check that rejects a valid state"),
        root_cause=f"The check in `{where}` (`{check.place}`) rejects {states}.",
        fix=f"Widen it to admit {states}, and nothing else.",
        edits=tuple(dict.fromkeys(edit for option in options for edit in option.edits)),
        doubts=(*_doubts(way), *_newer_than_test(check, failure, source, lab)),
        notes=(
            f"Newly admitted: {states}.",
            f"Still rejected: {'; '.join(option.still_rejects for option in options)}.",
            *(
                f"Evidence that `{i.option.new}` is intended: {'; '.join(i.evidence)}."
                for i in way
                if i.evidence
            ),
            *(note for option in options for note in option.notes),
        ),
        fallback=any(option.is_fallback for option in options),
        widening=Widening(
            path=check.file.path,
            first_line=check.statement.lineno,
            last_line=check.last_line,
            admits=admits,
        ),
    )


def _doubts(way: list[Intent]) -> Iterator[str]:
    for intent in way:
        new = intent.option.new
        yield from intent.option.doubts
        if not intent.evidence and intent.option.clause.form != "bound":
            yield f"Only the failing test shows that `{new}` is meant to pass {intent.check.place}."
        if intent.option.clause.denies:
            yield f"The check refused `{new}` by name, which may have been deliberate."


def _newer_than_test(
    check: FailedCheck, failure: Failure, source: Source, lab: Lab
) -> Iterator[str]:
    found = function_of_test(source, failure.test)
    if not (found and isinstance(found.node, Function)):
        return
    path, test = found.file.path, found.node
    first = first_line(test)
    tested = lab.history(path, first, test.end_lineno or first)
    checked = lab.history(check.file.path, check.condition.lineno, check.condition.end_lineno or 0)
    if (
        tested
        and checked
        and checked[0].id != tested[0].id
        and lab.is_ancestor(tested[0].id, checked[0].id)
    ):
        yield (
            f"The check is newer than the test (commit {checked[0].id[:8]}), so it may be the test "
            "that is out of date."
        )
