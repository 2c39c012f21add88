"""Tests whose outcome changed in kind, so that no new value fits the statement as it stands.

A rewrite that makes the test say something else than its author did carries a doubt.
"""

import ast
import builtins
import re

from fixers.analysis.nodes import nodes_in, stores_in, variable_names
from fixers.expectation.fragments import escaped
from fixers.expectation.observe import is_assertion
from fixers.expectation.verdicts import is_condition
from fixers.lab import Lab
from fixers.problem import Failure
from fixers.proposal import OPTIONAL, Edit, Proposal
from fixers.source import Source, SourceFile
from fixers.syntax.calls import keyword, remove_argument, rename, string_like
from fixers.syntax.history import version
from fixers.syntax.imports import add_import, reference
from fixers.syntax.names import Function, function_of_test, last_name, module_name, resolve
from fixers.syntax.parentheses import operand
from fixers.wording import count, quoted

_NOT_RAISED = re.compile(r"DID NOT RAISE|^\w+ not raised")
_STRAY_KEYWORD = re.compile(r"unexpected keyword argument '(\w+)'")
_OPPOSITES = {"assertTrue": "assertFalse", "assertFalse": "assertTrue"}


def new_outcome(failure: Failure, source: Source, lab: Lab) -> Proposal | None:
    """Only for a statement of the test itself: a helper or a table serves other cases too."""
    test = function_of_test(source, failure.test)
    if test is None or "[" in failure.test:
        return None
    file, error = test.file, failure.chain[0]
    statements = (file.statement_at(f.line) for f in error.frames if f.path == file.path)
    statement = next((s for s in statements if s and test.node in file.ancestors(s)), None)
    if statement is None or not file.stands_alone(statement):
        return None
    if _NOT_RAISED.search(error.message):
        return _returns(file, statement)
    if stray := _STRAY_KEYWORD.search(error.message):
        return _without_keyword(file, statement, stray[1])
    if is_assertion(failure) and source.is_test(failure.frames[0].path):
        return _comparable(file, statement) or _opposite(file, statement)
    return _raises(file, statement, failure, source, lab)


def _returns(file: SourceFile, statement: ast.stmt) -> Proposal | None:
    """It expects None at first. The next step of the search writes the real result."""
    match statement:
        case ast.With([item], [ast.Expr(value)]) if not item.optional_vars:
            code = operand(file, value)
        case ast.Expr(ast.Call(ast.Attribute(_, "assertRaises"), [_, callee, *args], named)):
            given = [*map(file.code, args), *map(file.code, named)]
            code = f"{operand(file, callee)}({', '.join(given)})"
        case _:
            return None
    is_unittest = "self.assertRaises" in file.code(statement)
    text = f"self.assertIsNone({code})" if is_unittest else f"assert {code} is None"
    return _proposal(
        "Expect a result instead of an error",
        f"{quoted(code)} no longer raises",
        [file.replace(statement, text)],
        "The test no longer checks that this input is refused, and its name may still say so.",
    )


def _without_keyword(file: SourceFile, statement: ast.stmt, name: str) -> Proposal | None:
    calls = [(c, item) for c in nodes_in(statement, ast.Call) if (item := keyword(c, name))]
    if len(calls) != 1:
        return None
    return _proposal(
        f"Stop passing `{name}`",
        f"the call takes no `{name}` any more",
        [remove_argument(file, *calls[0])],
        f"If the test is about `{name}` itself, it has lost its subject.",
    )


def _comparable(file: SourceFile, statement: ast.stmt) -> Proposal | None:
    """Only a singleton can stand after `is`. The next step of the search writes the value."""
    match statement:
        case ast.Assert(ast.Compare(value, [ast.Is()], [ast.Constant(None)]) as test):
            edit = file.replace(test, f"{operand(file, value)} == None")
        case ast.Expr(ast.Call(ast.Attribute(_, "assertIsNone"), [value])):
            edit = file.replace(statement, f"self.assertEqual({file.code(value)}, None)")
        case _:
            return None
    return _proposal("Compare by value", f"{quoted(file.code(value))} is no longer None", [edit])


def _opposite(file: SourceFile, statement: ast.stmt) -> Proposal | None:
    match statement:
        case ast.Assert(ast.UnaryOp(ast.Not(), value) as test, None):
            edit = file.replace(test, operand(file, value))
        case ast.Assert(value, None):
            edit = file.replace(value, f"not {operand(file, value)}")
        case ast.Expr(ast.Call(ast.Attribute(_, name) as method, [value])) if name in _OPPOSITES:
            edit = rename(file, method, _OPPOSITES[name])
        case _:
            return None
    if is_condition(value) or not isinstance(value, ast.Attribute | ast.Call):
        return None
    return _proposal(
        "Expect the opposite",
        f"{quoted(file.code(value))} now gives the opposite",
        [edit],
        "The assertion is turned round, and the test's name may still say what it was.",
    )


def _raises(
    file: SourceFile, statement: ast.stmt, failure: Failure, source: Source, lab: Lab
) -> Proposal | None:
    parent, call = file.parents[statement], _only_call(statement)
    home = _home_of_new_error(failure, source, lab)
    kind = home and reference(source, file, statement, home, failure.chain[0].type)
    if not (call and kind and isinstance(parent, Function | ast.With)):
        return None
    if any("aises" in file.code(item.context_expr) for item in getattr(parent, "items", ())):
        return None  # It expects another error already.
    message = failure.chain[0].message.partition("\n")[0]
    pattern = string_like(file, None, escaped(message, keeps_dots=True))
    check, imports = f"pytest.raises({kind[0]}, match={pattern})", add_import(file, "pytest")
    if "self.assert" in file.code(parent):
        check, imports = f"self.assertRaisesRegex({kind[0]}, {pattern})", []
    text = f"with {check}:\n{file.indent(statement.lineno)}    {file.code(call)}"
    unset, gone = _assigned(statement), list[Edit]()
    for later in parent.body[parent.body.index(statement) + 1 :]:
        if unset & variable_names(later):
            unset |= _assigned(later)
            gone.append(file.replace_lines(later.lineno, later.end_lineno or 0, "", OPTIONAL))
    lost = f", and loses {count(len(gone), 'statement')} that used the result" * bool(gone)
    return _proposal(
        f"Expect `{failure.chain[0].type}`",
        f"{quoted(file.code(call))} is now refused with {quoted(failure.headline)}",
        [file.replace(statement, text), *gone, *kind[1], *imports],
        f"The test now checks the refusal{lost}. If it is about something else, change its input.",
    )


def _only_call(statement: ast.AST) -> ast.Call | None:
    """The call that a statement makes, apart from an assertion's own."""
    parts: list[ast.expr] = []
    match statement:
        case ast.Expr(ast.Call(args=args) as call) if "assert" in (last_name(call) or ""):
            parts = args
        case ast.Assert(ast.Compare(left, _, others)):
            parts = [left, *others]
        case ast.Expr(value) | ast.Assign([ast.Name()], value) | ast.Assert(value):
            parts = [value]
    calls = [part for part in parts if nodes_in(part, ast.Call)]
    return calls[0] if len(calls) == 1 and isinstance(calls[0], ast.Call) else None


def _home_of_new_error(failure: Failure, source: Source, lab: Lab) -> str | None:
    """The module of the error's class, if it comes from a `raise` that the culprit wrote."""
    error, culprit = failure.chain[0], lab.culprit()
    frame = error.frames[-1]
    if frame.path not in source or source.is_test(frame.path):
        return None
    file = source[frame.path]
    statement = file.statement_at(frame.line)
    if not (isinstance(statement, ast.Raise) and last_name(statement.exc) == error.type):
        return None
    before = version(lab, culprit.commit.parent if culprit else None, file.path)
    if before and file.code(statement) in before.text:
        return None
    found = resolve(source, file, getattr(statement.exc, "func", statement.exc or statement))
    if found:
        return module_name(source, found.file.path)
    return "builtins" if hasattr(builtins, error.type) else None


def _assigned(statement: ast.AST) -> set[str]:
    return variable_names(*stores_in(statement, ast.Name))


def _proposal(title: str, cause: str, edits: list[Edit], *doubts: str) -> Proposal:
    return Proposal(
        fixer="expectation",
        title=title,
        root_cause=f"In `{edits[0].path}`, {cause}.",
        fix=f"{title}.",
        edits=tuple(edits),
        doubts=doubts,
    )
