"""Recognises a test's fake: among a failure's values, and in the source of a test."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

from fixers.analysis.checks import Guard, check_at
from fixers.parsing import unparse
from fixers.problem import Failure, Value
from fixers.source import Source, SourceFile
from fixers.syntax.calls import argument
from fixers.syntax.classes import Class, ancestry, as_class
from fixers.syntax.history import declared
from fixers.syntax.names import dotted, last_name, own_nodes, resolve

STOCK_FAKE = re.compile(r"\b(\w*Mock|SimpleNamespace)\b")
_MOCK_BASES = ("unittest.mock.", "mock.", "types.SimpleNamespace", "_pytest.")
_MOCK_OPTIONS = {"instance", "name", "return_value", "side_effect", "spec", "spec_set", "wraps"}
_WRONG_OBJECT_ERRORS = ("AttributeError", "TypeError")


def is_fake(value: Value, source: Source) -> bool:
    """Whether a value is a mock, a namespace, or of a class that the tests define."""
    return is_fake_class((), value.defined_in, source) or bool(STOCK_FAKE.search(value.type))


def is_fake_class(mro: Iterable[str], defined_in: str | None, source: Source) -> bool:
    """The same for a class, given the full names of its MRO and its file in the repository."""
    is_in_tests = defined_in is not None and source.is_test(defined_in)
    return is_in_tests or any(name.startswith(_MOCK_BASES) for name in mro)


def is_fake_maker(call: ast.Call) -> bool:
    """Whether a call makes a mock or a namespace."""
    name = last_name(call) or ""
    return name.endswith(("Mock", "Namespace")) or name == "create_autospec"


def error_names_fake(failure: Failure, source: Source) -> bool:
    """Whether an `AttributeError` or `TypeError` names a fake's class anywhere in its message."""
    cause = failure.cause
    if cause.type not in _WRONG_OBJECT_ERRORS or not failure.frames:
        return False
    names = _fake_classes(failure.frames[0].locals.values(), source)
    return any(f"'{n}'" in cause.message for n in names) or bool(STOCK_FAKE.search(cause.message))


def fake_behind(failure: Failure, source: Source) -> str | None:
    """The class of the fake that product code failed on: it lacks a member, or has a wrong type."""
    frame = next(iter(failure.frames), None)
    if frame is None or source.is_test(frame.path) or frame.path not in source:
        return None
    if failure.cause.type in _WRONG_OBJECT_ERRORS and "__init_subclass__" not in frame.function:
        values = (value for outer in failure.frames for value in outer.locals.values())
        names = _fake_classes(values, source)
        owner = re.match(r"(?:'(?:\w+\.)*)?(\w+)'? object ", failure.cause.message)
        if owner and (owner[1] in (*names, "object") or STOCK_FAKE.fullmatch(owner[1])):
            return owner[1]
    file = source[frame.path]
    check = check_at(file, frame.line) or file.statement_at(frame.line)
    for node in ast.walk(check.test) if isinstance(check, Guard | ast.If) else ():
        if isinstance(node, ast.Call) and last_name(node.func) in ("isinstance", "type"):
            value = frame.locals.get(unparse(node.args[0])) if node.args else None
            if value and is_fake(value, source):
                return value.type.rpartition(".")[2]
    return None


def _fake_classes(values: Iterable[Value], source: Source) -> set[str]:
    return {value.type.rpartition(".")[2] for value in values if is_fake(value, source)}


@dataclass(frozen=True)
class Fake:
    """Code that stands in for a real class without running its `__init__`."""

    file: SourceFile
    node: ast.Call | ast.ClassDef
    type: str
    """What an error calls it: `Mock`, `SimpleNamespace`, or a class's name."""
    attributes: dict[str, ast.AST]
    """The keyword, assignment target or definition that gives it each attribute."""
    real: Class | None = None
    """The real class, where the fake names it."""
    holder: str | None = None
    last: ast.stmt | None = None
    """The statement after which the variable `holder` can be given another attribute."""

    def value_of(self, name: str) -> ast.expr | None:
        node = self.attributes.get(name)
        given = self.file.parents.get(node) if isinstance(node, ast.Attribute) else node
        return given.value if isinstance(given, ast.keyword | ast.Assign | ast.AnnAssign) else None


def fakes_in(source: Source, file: SourceFile) -> Iterator[Fake]:
    for node in file.parents:
        if isinstance(node, ast.ClassDef):
            yield stub(source, Class(file, node))
        elif isinstance(node, ast.Call) and (is_fake_maker(node) or last_name(node) == "__new__"):
            yield _made(source, file, node)


def _made(source: Source, file: SourceFile, call: ast.Call) -> Fake:
    spec = argument(call, "spec", 0) or argument(call, "spec_set")
    real = as_class(resolve(source, file, spec)) if spec else None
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
    run = _consecutive(file, made, steps) if isinstance(made, ast.Assign) and holder else []
    is_bare = name == "__new__"
    return Fake(
        file,
        call,
        real.name if is_bare and real else kind,
        given | {use.attr: use for use in later},
        real,
        holder,
        run[-1] if len(run) > 1 or (run and is_bare) else None,
    )


def _is_set(file: SourceFile, use: ast.Attribute) -> bool:
    stored = (node for node in (use, file.parents[use]) if isinstance(node, ast.Attribute))
    return any(isinstance(node.ctx, ast.Store) for node in stored)


def _consecutive(file: SourceFile, first: ast.stmt, steps: list[ast.stmt]) -> list[ast.stmt]:
    """`first`, and those of `steps` that follow it with nothing else between."""
    block = list(ast.iter_child_nodes(file.parents[first]))
    following = takewhile(steps.__contains__, block[block.index(first) + 1 :])
    return [first, *(step for step in following if isinstance(step, ast.stmt))]


def stub(source: Source, cls: Class) -> Fake:
    """A class as a fake of its nearest base in the product."""
    init = cls.method("__init__")
    line = ancestry(source, cls)
    real = next((older for older in line[1:] if not older.file.is_test), None)
    own = [older for older in line if older == cls or older.file.is_test]
    attributes = {
        n: node for older in own[::-1] for n, node in declared(older.node).items() if n[:2] != "__"
    }
    sets = [s for s in (init.body if init else ()) if isinstance(s, ast.Assign | ast.AnnAssign)]
    return Fake(cls.file, cls.node, cls.name, attributes, real, "self", sets[-1] if sets else None)


def skips_init(cls: Class) -> bool:
    """Whether a class has an `__init__` that does not call its parent's."""
    init = cls.method("__init__")
    return bool(init and not any(last_name(node) == "__init__" for node in ast.walk(init)))
