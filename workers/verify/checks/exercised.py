"""Which changed lines the tests execute. A change that no trace can see is left out of a run."""

from collections.abc import Iterator

from fixers.analysis.compiled import is_compiled
from fixers.problem import Lines
from fixers.source import SETTINGS
from fixers.syntax.names import body_lines
from fixers.wording import listing
from workers.git import Change
from workers.verify.compiling import objects_to
from workers.verify.context import RunContext
from workers.verify.diff import FileDiff
from workers.verify.evidence import Check, Finding

_PROSE = (".md", ".rst", ".txt")
_MOST_UNTRACED = 6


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
    untraced = [file for file in context.diff.files if _is_untraced(file, executed)]
    needed = _needed(untraced[:_MOST_UNTRACED], context)
    seen = (file for file in files if file not in untraced)
    idle = [f"{file.path}:{lines}" for file in seen for lines in file.not_run(executed)]
    notes = [f"No test that was run executes the edits at {listing(idle, 30)}."] if idle else []
    if unshown := [file.path for file in untraced if file.path not in needed]:
        notes.append(f"No trace or run shows that the tests use the change to {listing(unshown)}.")
    summary = "The failing tests execute the change."
    if not any(_is_reached(file, traced.executed) for file in files):
        summary = "No changed line of Python shows in the trace of the failing tests."
        if any(traced.executed.get(file.path) and _mends_syntax(file, context) for file in files):
            summary = "The failing tests compile the change."
    if needed:
        need = f"No trace can see the change to {listing(needed)}, but the tests fail without it."
        summary = f"{summary} {need}" if summary.startswith("The") else need
    yield Check(name="exercised", summary=summary, notes=tuple(notes))


def _is_untraced(file: FileDiff, executed: Lines) -> bool:
    """Whether it changes product code that is not Python, or that only a compiler has read."""
    if not file.is_read:
        return not (file.is_test or file.path.endswith(_PROSE) or SETTINGS.search(file.path))
    unrun = _functions_not_run(file, executed) if file.is_parsed else ()
    return any(is_compiled(file.new, file.new_functions[name]) for name in unrun)


def _needed(files: list[FileDiff], context: RunContext) -> list[str]:
    """The paths without whose change the failing tests still fail."""
    goal, harness = context.goal, context.harness
    if goal is None or (goal.is_slow and len(context.changes) > 1):
        return []

    def without(file: FileDiff) -> list[Change]:
        return [one for one in context.changes if one.path not in (file.path, file.old_path)]

    trials = [harness.attempt(goal, without(file)) for file in files]
    runs = harness.run_all(trials, despite_obstacles=True)
    return [f.path for f, run in zip(files, runs, strict=True) if goal.shortfall(run)]


def _without_a_failing_test(context: RunContext, executed: Lines) -> Iterator[Finding | Check]:
    findings = []
    for file in (file for file in context.diff.files if not file.is_test):
        found = {}
        if _is_untraced(file, executed):
            found["not-traced"] = "A trace of Python cannot show whether tests use this file."
        elif unrun := _functions_not_run(file, executed):
            found["function-not-run"] = f"No test executes the function {listing(unrun)}."
        elif lines := file.not_run(executed):
            found["lines-not-run"] = f"No test executes the changed lines {', '.join(lines[:20])}."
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


def _mends_syntax(file: FileDiff, context: RunContext) -> bool:
    """Whether it changes what the compiler objected to, which counts even if no line runs."""
    is_refused = bool(context.too_new(file.old))
    return is_refused or any(objects_to(file.old, hunk.old.start) for hunk in file.hunks)
