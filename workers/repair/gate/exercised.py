"""The tests execute every cure, and none can be dropped."""

import ast
from dataclasses import replace

from fixers.problem import Lines
from fixers.proposal import Kind
from fixers.syntax.names import body_lines, first_line
from fixers.wording import count, listing
from workers.repair.draft import Draft, Piece
from workers.repair.gate.compiling import objects_to
from workers.repair.gate.unbroken import Comparison
from workers.repair.goal import Goal
from workers.repair.report import Check
from workers.repair.stop import Rejected
from workers.repair.workbench import Workbench
from workers.runner.trial import Run

_RULE_BASED = {Kind.PATTERN, Kind.DRIFT}


def needless_cures(draft: Draft, goal: Goal, bench: Workbench) -> list[Piece]:
    needless: list[Piece] = []
    for cure in reversed(_cures(draft)):
        if len(_cures(draft)) - len(needless) > 1 and not goal.is_slow:
            without = draft.without([*needless, cure])
            if goal.shortfall(bench.run(bench.attempt(goal, without.changes))) is None:
                needless.append(cure)
    return needless


def trimmed(draft: Draft, goal: Goal, bench: Workbench) -> Draft:
    """The draft without the cures that the tests do not need.

    A rule's edits belong together, so a needless one stays as a companion, unless its whole
    step is needless. Any other fixer's is dropped.
    """
    needless = needless_cures(draft, goal, bench)
    if not draft.kinds <= _RULE_BASED:
        return draft.without(needless)
    idle = {step for piece in needless for step in piece.steps}
    draft = draft.demoted(needless)
    idle -= {step for piece in _cures(draft) for step in piece.steps}
    return _without_steps(draft, idle) if idle else draft


def require_cures_run(draft: Draft, goal: Goal, bench: Workbench) -> None:
    if not _cures(draft):
        raise Rejected("None of its edits is a cure.")
    run = _traced(draft, goal, bench)
    if shortfall := goal.shortfall(run):
        raise Rejected(f"With the finished patch, {shortfall}.")
    if idle := _not_run(_cures(draft), draft, [run.executed]):
        raise Rejected(f"The failing tests do not execute the change at {listing(idle)}.")


def exercised(draft: Draft, goal: Goal | None, comparison: Comparison, bench: Workbench) -> Check:
    cures = _cures(draft)
    executed = [comparison.after.executed] if comparison.after else []
    if goal:
        executed.append(_traced(draft, goal, bench).executed)
        compiled = any(_is_for_the_compiler(cure, draft) for cure in cures)
        reach = "compile or execute" if compiled else "execute"
        summary = f"The failing tests {reach} the change."
        if len(cures) > 1:
            summary = f"The failing tests {reach} each of the {count(len(cures), 'cure')}"
            summary += "." if goal.is_slow else ", and fail again without any one of them."
    elif idle := _not_run(cures, draft, executed, by_function=True):
        raise Rejected(f"No test executes the function at {listing(idle)}.")
    else:
        summary = "The tests execute the changed function."
    companions = [piece for piece in draft.pieces if piece not in cures]
    idle = _not_run(companions, draft, executed)
    notes = (f"No test that was run executes the edits at {listing(idle, 30)}.",) if idle else ()
    return Check(name="exercised", passed=True, summary=summary, notes=notes)


def _cures(draft: Draft) -> list[Piece]:
    return [piece for piece in draft.pieces if piece.edit.role == "cure"]


def _traced(draft: Draft, goal: Goal, bench: Workbench) -> Run:
    return bench.run(bench.attempt(goal, draft.changes, trace=True, trace_paths=draft.paths))


def _without_steps(draft: Draft, idle: set[int]) -> Draft:
    theirs = [piece for piece in draft.pieces if piece.steps & idle]
    if any(piece.steps - idle for piece in theirs):
        return draft
    kept = [at for at in range(len(draft.steps)) if at not in idle]
    pieces = (
        piece._replace(steps=frozenset(map(kept.index, piece.steps)))
        for piece in draft.without(theirs).pieces
    )
    return replace(draft, pieces=tuple(pieces), steps=tuple(draft.steps[at] for at in kept))


def _not_run(
    pieces: list[Piece], draft: Draft, executed: list[Lines], *, by_function: bool = False
) -> list[str]:
    """The places of the pieces that no run reached."""
    places = []
    for piece in pieces:
        path = piece.edit.path
        witnesses = _witnesses(piece, draft, by_function)
        if witnesses and all(witnesses.isdisjoint(lines.get(path, ())) for lines in executed):
            places.append(f"{path}:{draft.lines(piece).start}")
    return places


def _witnesses(piece: Piece, draft: Draft, by_function: bool) -> set[int]:
    """Lines, any of which shows that a piece ran. Empty if it holds nothing that could run."""
    edit = piece.edit
    file, old = draft.source[edit.path], draft.base[edit.path]
    if not edit.path.endswith(".py") or file.tree is None:
        return set()
    if not by_function and _is_for_the_compiler(piece, draft):
        return set(range(1, len(file.lines) + 1))
    lines = draft.lines(piece)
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
        return {n for n in range(1, len(file.lines) + 1) if draft.base_line(edit.path, n) in span}
    statements = filter(None, map(file.statement_at, code))
    return {line for statement in statements for line in _head(statement)}


def _is_for_the_compiler(piece: Piece, draft: Draft) -> bool:
    """Such a cure takes effect when its file is imported, whether or not its line runs."""
    old = draft.base[piece.edit.path]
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
