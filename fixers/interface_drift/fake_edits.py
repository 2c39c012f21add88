"""The edits that add an attribute or a method to a fake."""

import ast
from textwrap import indent

from fixers.analysis.fakes import Fake, is_fake_maker
from fixers.proposal import Edit, Role
from fixers.syntax.calls import add_argument
from fixers.syntax.names import first_line


def add_attribute(fake: Fake, name: str, value: str, role: Role) -> Edit | None:
    """Add an attribute in the same style as the fake's others."""
    file, node = fake.file, fake.node
    if fake.last:
        return _after(fake, fake.last, f"{fake.holder}.{name} = {value}", role)
    if isinstance(node, ast.Call):
        return add_argument(file, node, f"{name}={value}", role) if is_fake_maker(node) else None
    if node.body[0].lineno == node.lineno:
        return None
    if [type(statement) for statement in node.body] == [ast.Pass]:
        return file.replace(node.body[0], f"{name} = {value}", role)
    if heading := [s for s in node.body if isinstance(s, ast.Assign | ast.AnnAssign | ast.Expr)]:
        return _after(fake, heading[-1], f"{name} = {value}", role)
    first = first_line(node.body[0])
    return file.replace_lines(first, first - 1, f"{file.indent(first)}{name} = {value}\n\n", role)


def add_method(fake: Fake, code: str, role: Role) -> Edit:
    assert isinstance(fake.node, ast.ClassDef)
    last = fake.node.body[-1]
    return _after(fake, last, "\n" + indent(code, fake.file.indent(last.lineno)), role)


def _after(fake: Fake, statement: ast.stmt, code: str, role: Role) -> Edit:
    end = statement.end_lineno or 0
    start = "" if fake.file.lines[end - 1].endswith("\n") else "\n"
    margin = "" if code.startswith("\n") else fake.file.indent(statement.lineno)
    return fake.file.replace_lines(end + 1, end, f"{start}{margin}{code}\n", role)
