"""The tests execute every cure, and none can be dropped."""

import ast
from dataclasses import replace

from fixers.problem import Lines
from fixers.proposal import Kind
from fixers.syntax.names import body_lines, first_line
from fixers.wording import count, listing
from workers.repair.candidate import Candidate, Piece
from workers.repair.report import Check
from workers.repair.stop import Rejected
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.verify.compiling import objects_to
from workers.verify.unbroken import Comparison

_RULE_BASED = {Kind.PATTERN, Kind.DRIFT}


def needless_cures(candidate: Candidate, goal: Goal, harness: Harness) -> list[Piece]:
    needless: list[Piece] = []
    for cure in reversed(_cures(candidate)):
        if len(_cures(candidate)) - len(needless) > 1 and not goal.is_slow:
            without = candidate.without([*needless, cure])
            if goal.shortfall(harness.run(harness.attempt(goal, without.changes))) is None:
                needless.append(cure)
    return needless


def trimmed(candidate: Candidate, goal: Goal, harness: Harness) -> Candidate:
    """The draft without the cures that the tests do not need.

    A rule's edits belong together, so a needless one stays as a companion, unless its whole
    step is needless. Any other fixer's is dropped.
    """
    needless = needless_cures(candidate, goal, harness)
    if not candidate.kinds <= _RULE_BASED:
        return candidate.without(needless)
    idle = {step for piece in needless for step in piece.steps}
    candidate = candidate.demoted(needless)
    idle -= {step for piece in _cures(candidate) for step in piece.steps}
    return _without_steps(candidate, idle) if idle else candidate


def require_cures_run(candidate: Candidate, goal: Goal, harness: Harness) -> None:
    if not _cures(candidate):
        raise Rejected("None of its edits is a cure.")
    run = _traced(candidate, goal, harness)
    if shortfall := goal.shortfall(run):
        raise Rejected(f"With the finished patch, {shortfall}.")
    if idle := _not_run(_cures(candidate), candidate, [run.executed]):
        raise Rejected(f"The failing tests do not execute the change at {listing(idle)}.")


def exercised(
    candidate: Candidate, goal: Goal | None, comparison: Comparison, harness: Harness
) -> Check:
    cures = _cures(candidate)
    executed = [comparison.after.executed] if comparison.after else []
    if goal:
        executed.append(_traced(candidate, goal, harness).executed)
        compiled = any(_is_for_the_compiler(cure, candidate) for cure in cures)
        reach = "compile or execute" if compiled else "execute"
        summary = f"The failing tests {reach} the change."
        if len(cures) > 1:
            summary = f"The failing tests {reach} each of the {count(len(cures), 'cure')}"
            summary += "." if goal.is_slow else ", and fail again without any one of them."
    elif idle := _not_run(cures, candidate, executed, by_function=True):
        raise Rejected(f"No test executes the function at {listing(idle)}.")
    else:
        summary = "The tests execute the changed function."
    companions = [piece for piece in candidate.pieces if piece not in cures]
    idle = _not_run(companions, candidate, executed)
    notes = (f"No test that was run executes the edits at {listing(idle, 30)}.",) if idle else ()
    return Check(name="exercised", passed=True, summary=summary, notes=notes)


def _cures(candidate: Candidate) -> list[Piece]:
    return [piece for piece in candidate.pieces if piece.edit.role == "cure"]


def _traced(candidate: Candidate, goal: Goal, harness: Harness) -> Run:
    return harness.run(
        harness.attempt(goal, candidate.changes, trace=True, trace_paths=candidate.paths)
    )


def _without_steps(candidate: Candidate, idle: set[int]) -> Candidate:
    theirs = [piece for piece in candidate.pieces if piece.steps & idle]
    if any(piece.steps - idle for piece in theirs):
        return candidate
    kept = [at for at in range(len(candidate.steps)) if at not in idle]
    pieces = (
        piece._replace(steps=frozenset(map(kept.index, piece.steps)))
        for piece in candidate.without(theirs).pieces
    )
    return replace(candidate, pieces=tuple(pieces), steps=tuple(candidate.steps[at] for at in kept))


def _not_run(
    pieces: list[Piece], candidate: Candidate, executed: list[Lines], *, by_function: bool = False
) -> list[str]:
    """The places of the pieces that no run reached."""
    places = []
    for piece in pieces:
        path = piece.edit.path
        witnesses = _witnesses(piece, candidate, by_function)
        if witnesses and all(witnesses.isdisjoint(lines.get(path, ())) for lines in executed):
            places.append(f"{path}:{candidate.lines(piece).start}")
    return places


def _witnesses(piece: Piece, candidate: Candidate, by_function: bool) -> set[int]:
    """Lines, any of which shows that a piece ran. Empty if it holds nothing that could run."""
    edit = piece.edit
    file, old = candidate.source[edit.path], candidate.base[edit.path]
    if not edit.path.endswith(".py") or file.tree is None:
        return set()
    if not by_function and _is_for_the_compiler(piece, candidate):
        return set(range(1, len(file.lines) + 1))
    lines = candidate.lines(piece)
    whole_lines = (
        old.text[edit.start : edit.end].strip() and "\n" in old.text[edit.start : edit.end]
    )
    code = [
        line for line in lines if file.lines[line - 1 : line] and _is_code(file.lines[line - 1])
    ]
    if by_function or (whole_lines and not any(map(_is_code, edit.text.splitlines()))):
        # A deletion has no line of its own; the function that held it stands in.
        first = old.line_of(edit.end - len(old.text[edit.start : edit.end].lstrip()))
        held_by = old.function_at(first)
        if held_by is None:
            return set(range(1, len(file.lines) + 1))
        span = body_lines(held_by)
        return {
            n for n in range(1, len(file.lines) + 1) if candidate.base_line(edit.path, n) in span
        }
    statements = filter(None, map(file.statement_at, code))
    return {line for statement in statements for line in _head(statement)}


def _is_for_the_compiler(piece: Piece, candidate: Candidate) -> bool:
    """Such a cure takes effect when its file is imported, whether or not its line runs."""
    old = candidate.base[piece.edit.path]
    is_python_cure = piece.edit.role == "cure" and old.path.endswith(".py")
    return is_python_cure and objects_to(old, old.line_of(piece.edit.start))


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _head(statement: ast.stmt) -> range:
    """A statement's own lines: a compound one's without its body, a docstring's none."""
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return range(0)
    first = first_line(statement)
    body = getattr(statement, "body", None)
    last = max(statement.lineno, body[0].lineno - 1) if body else statement.end_lineno or first
    return range(first, last + 1)
