"""Which of the changed lines the tests execute."""

from collections.abc import Iterator

from fixers.problem import Lines
from fixers.syntax.names import body_lines
from fixers.wording import listing
from workers.verify.checks.settings import SETTINGS
from workers.verify.compiling import objects_to
from workers.verify.context import RunContext
from workers.verify.diff import FileDiff
from workers.verify.evidence import Check, Finding

_PROSE = (".md", ".rst", ".txt")


def check(context: RunContext) -> Iterator[Finding | Check]:
    for path in context.submodules:
        text = "The change to this submodule was not tested."
        yield Finding(check="not-judged", level="doubt", path=path, text=text)
    after, traced = context.suite_runs.after, context.traced
    runs = [run.executed for run in (after, traced) if run]
    files = [file for file in context.diff.files if file.is_read and file.state != "deleted"]
    executed = {f.path: tuple(n for run in runs for n in run.get(f.path, ())) for f in files}
    if traced is None:
        yield from _without_a_failing_test(context, executed)
        return
    idle = [f"{file.path}:{lines}" for file in files for lines in file.not_run(executed)]
    notes = (f"No test that was run executes the edits at {listing(idle, 30)}.",) if idle else ()
    summary = "The failing tests execute the change."
    if not any(_is_reached(file, traced.executed) for file in files):
        summary = "No changed line of Python shows in the trace of the failing tests."
        if any(_mends_syntax(file) and traced.executed.get(file.path) for file in files):
            summary = "The failing tests compile the change."
    yield Check(name="exercised", summary=summary, notes=notes)


def _without_a_failing_test(context: RunContext, executed: Lines) -> Iterator[Finding | Check]:
    findings = []
    for file in (file for file in context.diff.files if not file.is_test):
        found = {}
        if unrun := _functions_not_run(file, executed):
            found["function-not-run"] = f"No test executes the function {listing(unrun)}."
        elif lines := file.not_run(executed):
            found["lines-not-run"] = f"No test executes the changed lines {', '.join(lines[:20])}."
        elif not (file.is_read or file.path.endswith(_PROSE) or SETTINGS.search(file.path)):
            found["not-traced"] = "A trace of Python cannot show whether tests use this file."
        findings += [
            Finding(check=name, level="doubt", path=file.path, text=text)
            for name, text in found.items()
        ]
    yield from findings
    summary = "The tests execute every changed line of product code."
    if findings:
        summary = "The tests are not seen to execute all of the change."
    yield Check(name="exercised", passed=not findings, summary=summary)


def _functions_not_run(file: FileDiff, executed: Lines) -> list[str]:
    ran = set(executed.get(file.path, ()))
    changed = file.functions.get("changes", ())
    return [name for name in changed if ran.isdisjoint(body_lines(file.new_functions[name]))]


def _is_reached(file: FileDiff, executed: Lines) -> bool:
    ran = set(executed.get(file.path, ()))
    if file.code_lines:
        return any(not ran.isdisjoint(span) for span in file.code_lines.values())
    # A deletion has no line of its own; the function that held it stands in.
    return bool(ran) and not _functions_not_run(file, executed)


def _mends_syntax(file: FileDiff) -> bool:
    """Such a change takes effect when its file is imported, whether or not its line runs."""
    return any(objects_to(file.old, hunk.old.start) for hunk in file.hunks)
