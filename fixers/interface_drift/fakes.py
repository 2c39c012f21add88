"""The objects that stand in for a real class without running its `__init__`."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from textwrap import indent

from fixers.proposal import Edit, Role
from fixers.source import Source, SourceFile, is_test_path
from fixers.syntax.calls import add_argument, argument
from fixers.syntax.classes import Class, ancestry, as_class
from fixers.syntax.history import declared
from fixers.syntax.names import dotted, first_line, last_name, own_nodes, resolve

_MOCK_OPTIONS = {"instance", "name", "return_value", "side_effect", "spec", "spec_set", "wraps"}


@dataclass(frozen=True)
class Fake:
    file: SourceFile
    node: ast.Call | ast.ClassDef
    type: str
    """What an error calls it: `Mock`, `SimpleNamespace`, or a class's name."""
    attributes: dict[str, ast.AST]
    """The keyword, assignment target or definition that gives it each attribute."""
    model: Class | None = None
    """The real class, where the fake names it."""
    holder: str | None = None
    last: ast.stmt | None = None
    """The statement after which `holder` can be given another attribute."""

    def value_of(self, name: str) -> ast.expr | None:
        node = self.attributes.get(name)
        given = self.file.parents.get(node) if isinstance(node, ast.Attribute) else node
        return given.value if isinstance(given, ast.keyword | ast.Assign | ast.AnnAssign) else None

    def give(self, name: str, value: str, role: Role) -> Edit | None:
        """Add an attribute in the way that the fake has its others."""
        if self.last:
            return self._after(self.last, f"{self.holder}.{name} = {value}", role)
        if isinstance(self.node, ast.Call):
            takes_keywords = is_fake_maker(self.node)
            return (
                add_argument(self.file, self.node, f"{name}={value}", role)
                if takes_keywords
                else None
            )
        body = self.node.body
        if body[0].lineno == self.node.lineno:
            return None
        if [type(statement) for statement in body] == [ast.Pass]:
            return self.file.replace(body[0], f"{name} = {value}", role)
        heading = [s for s in body if isinstance(s, ast.Assign | ast.AnnAssign | ast.Expr)]
        if heading:
            return self._after(heading[-1], f"{name} = {value}", role)
        first = first_line(body[0])
        line = f"{self.file.indent(first)}{name} = {value}\n\n"
        return self.file.replace_lines(first, first - 1, line, role)

    def give_method(self, code: str, role: Role) -> Edit:
        assert isinstance(self.node, ast.ClassDef)
        last = self.node.body[-1]
        return self._after(last, "\n" + indent(code, self.file.indent(last.lineno)), role)

    def _after(self, statement: ast.stmt, code: str, role: Role) -> Edit:
        end = statement.end_lineno or 0
        start = "" if self.file.lines[end - 1].endswith("\n") else "\n"
        margin = "" if code.startswith("\n") else self.file.indent(statement.lineno)
        text = f"{start}{margin}{code}\n"
        return self.file.replace_lines(end + 1, end, text, role)


def is_fake_maker(call: ast.Call) -> bool:
    name = last_name(call) or ""
    return name.endswith(("Mock", "Namespace")) or name == "create_autospec"


def fakes_in(source: Source, file: SourceFile) -> Iterator[Fake]:
    for node in file.parents:
        if isinstance(node, ast.ClassDef):
            yield stub(source, Class(file, node))
        elif isinstance(node, ast.Call) and (is_fake_maker(node) or last_name(node) == "__new__"):
            yield _made(source, file, node)


def _made(source: Source, file: SourceFile, call: ast.Call) -> Fake:
    spec = argument(call, "spec", 0) or argument(call, "spec_set")
    model = as_class(resolve(source, file, spec)) if spec else None
    name = last_name(call) or ""
    kind = "Mock" if name.endswith(("Mock", "autospec")) else name
    options = _MOCK_OPTIONS if kind == "Mock" else set()
    given: dict[str, ast.AST] = {k.arg: k for k in call.keywords if k.arg and k.arg not in options}
    made = file.parents[call]
    holder = dotted(made.targets[0]) if isinstance(made, ast.Assign) else None
    later = [
        node
        for node in (own_nodes(file.parents[made]) if holder else ())
        if isinstance(node, ast.Attribute) and dotted(node.value) == holder
        if node.lineno > call.lineno and _is_set(file, node)
    ]
    steps = [file.statement_of(use) for use in later]
    run = _unbroken(file, made, steps) if isinstance(made, ast.Assign) and holder else []
    is_bare = name == "__new__"
    return Fake(
        file,
        call,
        model.name if is_bare and model else kind,
        given | {use.attr: use for use in later},
        model,
        holder,
        run[-1] if len(run) > 1 or (run and is_bare) else None,
    )


def _is_set(file: SourceFile, use: ast.Attribute) -> bool:
    stored = (node for node in (use, file.parents[use]) if isinstance(node, ast.Attribute))
    return any(isinstance(node.ctx, ast.Store) for node in stored)


def _unbroken(file: SourceFile, first: ast.stmt, steps: list[ast.stmt]) -> list[ast.stmt]:
    """`first`, and those of `steps` that follow it with nothing else between."""
    block = list(ast.iter_child_nodes(file.parents[first]))
    following = takewhile(steps.__contains__, block[block.index(first) + 1 :])
    return [first, *(step for step in following if isinstance(step, ast.stmt))]


def stub(source: Source, cls: Class) -> Fake:
    init = cls.method("__init__")
    line = ancestry(source, cls)
    real = next((older for older in line[1:] if not is_test_path(older.file.path)), None)
    own = [older for older in line if older == cls or is_test_path(older.file.path)]
    attributes = {
        n: node for older in own[::-1] for n, node in declared(older.node).items() if n[:2] != "__"
    }
    sets = [s for s in (init.body if init else ()) if isinstance(s, ast.Assign | ast.AnnAssign)]
    return Fake(cls.file, cls.node, cls.name, attributes, real, "self", sets[-1] if sets else None)


def skips_init(cls: Class) -> bool:
    """Whether a class has an `__init__` that does not call its parent's."""
    init = cls.method("__init__")
    return bool(init and not any(last_name(node) == "__init__" for node in ast.walk(init)))
