"""Pairs the checks that a patch changes, itself or through what they read, with their new form."""

import ast
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from fixers.analysis.checks import checks_in
from fixers.analysis.nodes import nodes_in
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.parsing import parse_expression, unparse
from fixers.source import Source, SourceFile
from fixers.syntax.history import scope_at, scope_path
from fixers.syntax.names import Definition, Function, last_name, own_nodes


class ChangedCheck(NamedTuple):
    old: FailedCheck
    new: FailedCheck
    """With `old`, its `condition` is whole: that of the statement, or the helper's argument."""
    inputs: tuple[tuple[Definition, Definition], ...]
    """The changed constants and predicates that it reads, before and after."""

    @property
    def changed_code(self) -> list[Definition]:
        own = Definition(self.new.file, self.new.condition)
        is_same = ast.dump(self.old.condition) == ast.dump(own.node)
        return [*([] if is_same else [own]), *(new for _, new in self.inputs)]


def passes(check: FailedCheck) -> str:
    """The code that is true if the check lets the program go on."""
    code = unparse(check.condition)
    return code if check.wanted else f"not ({code})"


def changed_checks(
    before: Source, after: Source, paths: Sequence[str], failed: Sequence[FailedCheck]
) -> list[ChangedCheck]:
    """Among the checks in `paths`, those that read what changed there, and the `failed` ones."""
    inputs = [pair for path in paths for pair in _changed_definitions(before[path], after[path])]
    names = [name_of(old.node) for old, _ in inputs if not isinstance(old.node, Function)]
    files = [before[path] for path in paths] + list(before.mentioning(*names) if names else ())
    written = (
        FailedCheck(file, guard.node, guard.test, not guard.fires_when, guard.test.lineno)
        for file in files
        for guard in checks_in(file)
    )
    # The failed ones come last: they know their callers.
    checks = {check.statement: check for check in (*written, *map(_whole, failed))}
    found = []
    for old in checks.values():
        if old.file.is_test or old.file.path not in after:
            continue
        used = {last_name(node) for node in ast.walk(old.condition)}
        read = tuple(pair for pair in inputs if name_of(pair[0].node) in used)
        new = counterpart(old, after[old.file.path]) if read or old.file.path in paths else None
        if new and (read or passes(old) != passes(new)):
            found.append(ChangedCheck(old, new, read))
    return found


def name_of(definition: ast.AST) -> str:
    match definition:
        case ast.Assign([target]) | ast.AnnAssign(target):
            return last_name(target) or ""
    return definition.name if isinstance(definition, Function) else ""


def _changed_definitions(
    old: SourceFile, new: SourceFile
) -> Iterator[tuple[Definition, Definition]]:
    def by_name(file: SourceFile) -> dict[tuple[str, ...], ast.AST]:
        return {
            (*scope_path(file, scope), name_of(node)): node
            for node, scope in file.parents.items()
            if isinstance(scope, ast.Module | ast.ClassDef) and name_of(node)
        }

    now = by_name(new)
    for name, node in by_name(old).items():
        if name in now and ast.dump(node) != ast.dump(now[name]):
            yield Definition(old, node), Definition(new, now[name])


def _whole(check: FailedCheck) -> FailedCheck:
    while isinstance(outer := check.file.parents[check.condition], ast.UnaryOp):
        check = check._replace(condition=outer, wanted=not check.wanted)
    return check


def counterpart(check: FailedCheck, file: SourceFile) -> FailedCheck | None:
    """The same check in another version of its file."""
    statement = _same_statement(check, file)
    match check.statement, statement:
        case (ast.Assert(), ast.Assert(test)):
            found = FailedCheck(file, statement, test, True, test.lineno)
        case (ast.If(body=old), ast.If(test, new)) if type(old[-1]) is type(new[-1]):
            found = FailedCheck(file, statement, test, check.wanted, test.lineno)
        case (ast.Expr(ast.Call() as was), ast.Expr(ast.Call() as now)):
            olds, news = ([*c.args, *(k.value for k in c.keywords)] for c in (was, now))
            if check.condition not in olds or len(olds) != len(news):
                return None
            test = news[olds.index(check.condition)]
            found = FailedCheck(file, statement, test, check.wanted, test.lineno)
        case _:
            return None
    return _with_new_wrapper(found, check)


def _with_new_wrapper(check: FailedCheck, old: FailedCheck) -> FailedCheck:
    """An `if` that is put around a check and nothing else is part of its condition."""
    outer = check.file.parents[check.statement]
    if not isinstance(outer, ast.If) or outer.body != [check.statement] or outer.orelse:
        return check
    if any(ast.dump(n.test) == ast.dump(outer.test) for n in nodes_in(_scope(old), ast.If)):
        return check
    either = parse_expression(f"not ({unparse(outer.test)}) or ({passes(check)})")
    return FailedCheck(check.file, outer, either, True, outer.test.lineno)


def _scope(check: FailedCheck) -> ast.AST:
    around = check.file.ancestors(check.statement)
    return next(n for n in around if isinstance(n, Function | ast.ClassDef | ast.Module))


def _same_statement(check: FailedCheck, file: SourceFile) -> ast.stmt | None:
    scope = _scope(check)
    other = scope_at(file, scope_path(check.file, scope))
    olds, news = (
        [node for node in own_nodes(each) if type(node) is type(check.statement)] if each else []
        for each in (scope, other)
    )
    was, now = ([ast.dump(getattr(node, "test", node)) for node in nodes] for nodes in (olds, news))
    at = olds.index(check.statement)
    for _, a, b, c, d in SequenceMatcher(None, was, now, autojunk=False).get_opcodes():
        if a <= at < b:
            alike = [node for node in news[c:d] if _rest(node) == _rest(check.statement)]
            found = news[c + at - a] if b - a == d - c else next(iter(alike), None)
            return found if isinstance(found, ast.stmt) else None
    return None


def _rest(statement: ast.AST) -> list[str]:
    """A statement without its condition."""
    return [ast.dump(part) for part in list(ast.iter_child_nodes(statement))[1:]]
