"""Mends test code that crashes by a slip of its own: a missing import, or a misspelt name."""

import ast
import builtins
import re
import sys
from collections.abc import Iterable, Iterator

from fixers.analysis.nodes import nodes_in
from fixers.analysis.typos import is_typo
from fixers.interface_drift.context import FailureContext, proposal
from fixers.interface_drift.successors import defines, removal, renamed_in
from fixers.parsing import unparse
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import rename
from fixers.syntax.classes import decorators
from fixers.syntax.commas import append_item
from fixers.syntax.imports import add_import, module_spelling
from fixers.syntax.names import (
    Definition,
    Function,
    Scope,
    bindings,
    bindings_at,
    function_of_test,
    imported_name,
    module_file,
)
from fixers.syntax.values import values_at
from fixers.syntax.words import names_in

_UNDEFINED = re.compile(r"name '(\w+)' is not defined")
_NO_ATTRIBUTE = re.compile(r"has no attribute '(\w+)'|cannot import name '(\w+)' from '([\w.]+)'")
_NO_FIXTURE = re.compile(r"^\('(\w+)', <")
_PYTEST_FIXTURES = ("tmp_path", "tmpdir", "monkeypatch", "capsys", "capfd", "caplog", "recwarn")
_WELL_KNOWN = {
    "collections": ("Counter", "OrderedDict", "defaultdict", "deque", "namedtuple"),
    "dataclasses": ("dataclass",),
    "decimal": ("Decimal",),
    "io": ("BytesIO", "StringIO"),
    "pathlib": ("Path",),
    "types": ("SimpleNamespace",),
    "unittest": ("mock",),
    "unittest.mock": ("ANY", "AsyncMock", "MagicMock", "Mock", "patch"),
}


def proposals(context: FailureContext) -> Iterator[Proposal]:
    cause, frames = context.failure.cause, context.failure.frames
    if cause.type == "FixtureLookupError" and (found := _NO_FIXTURE.search(cause.message)):
        yield from _fixture(context, found[1])
    if not (frames and frames[0].path in context.source and context.source.is_test(frames[0].path)):
        return
    file, line = context.source[frames[0].path], frames[0].line
    here = [node for at, node in context.nodes if at is file and _holds(node, line)]
    if cause.type == "NameError" and (found := _UNDEFINED.search(cause.message)):
        for use in [n for n in here if isinstance(n, ast.Name) and n.id == found[1]][:1]:
            yield from _undefined(context, file, use)
    elif found := _NO_ATTRIBUTE.search(cause.message):
        home = module_file(context.source, found[3], file.path) if found[3] else None
        if home and home.tree and (right := _meant(context, file, found[2], bindings(home.tree))):
            yield from _respell(context, file, _named(file.tree, found[2]), found[2], right)
        for node in [n for n in here if isinstance(n, ast.Attribute) and n.attr == found[1]][:1]:
            yield from _attribute(context, file, node)


def _named(root: ast.AST | None, name: str) -> list[ast.AST]:
    nodes: list[ast.AST] = nodes_in(root, ast.alias, ast.arg, ast.Name)
    return [n for n in nodes if name in (getattr(n, f, None) for f in ("name", "arg", "id"))]


def _holds(node: ast.AST, line: int) -> bool:
    return getattr(node, "lineno", 0) <= line <= getattr(node, "end_lineno", 0)


def _undefined(context: FailureContext, file: SourceFile, use: ast.Name) -> Iterator[Proposal]:
    name, test = use.id, file.function_at(use.lineno)
    scopes = (node for node in file.ancestors(use) if isinstance(node, Scope))
    visible = {n for scope in scopes for n in bindings(scope) if bindings_at(file, use, n)}
    answers = []
    if test and test.name.startswith("test") and name in _fixtures(context, file):
        opening = file.text.index("(", file.span(test)[0]) + 1
        edit = append_item(file, test.args.args, opening, name)
        answers += [("Request the fixture", [edit])] * (not test.args.defaults)
    elif imports := _import(context, file, name):
        answers.append(("Import", imports))
    right = _meant(context, file, name, visible | set(vars(builtins)))
    if right and not answers:
        names = (node for node in nodes_in(file.tree, ast.Name) if node.id == name)
        uses = [n for n in names if not bindings_at(file, n, name)]
        yield from _respell(context, file, uses, name, right)
    for verb, edits in () if right else answers:
        yield from proposal(
            f"{verb} `{name}` in the test",
            f"{file.path}:{use.lineno} uses `{name}`, which nothing there defines.",
            f"{verb} `{name}`.",
            edits,
        )


def _import(context: FailureContext, file: SourceFile, name: str) -> list[Edit]:
    """The import of `name`: as other files have it, or else from the one module that defines it."""
    source, files = context.source, list(context.source.mentioning(name))
    aliases = {
        imported_name(other, node): node
        for other in files
        for node in (bindings(other.tree).get(name, ()) if other.tree and other.is_test else ())
        if isinstance(node, ast.alias)
    }
    homes = [module_spelling(source, file, f) for f in files if not f.is_test and defines(f, name)]
    known = [f"{module}.{name}" for module, names in _WELL_KNOWN.items() if name in names]
    known += [name] * (name in sys.stdlib_module_names or name == "pytest")
    found = list(aliases) or [f"{home}.{name}" for home in homes] or known
    if len(found) != 1:
        return []
    module, _, last = found[0].rpartition(".")
    clause = last if last == name else f"{last} as {name}"
    if module:
        return add_import(file, module, clause, REQUIRED)
    return add_import(file, clause, None, REQUIRED)


def _attribute(context: FailureContext, file: SourceFile, use: ast.Attribute) -> Iterator[Proposal]:
    """The object itself is asked for its names that have nearly the same letters."""
    if _is_known(context, file, use.attr):
        return
    holder = unparse(use.value)
    letters = f"sorted(n for n in dir({holder}) if len(set(n) ^ set({use.attr!r})) < 3)[:64]"
    visits = values_at(context.lab, file.path, file.statement_of(use).lineno, [letters])
    seen = visits[-1].values.get(letters) if visits else None
    names = map(str, seen.data) if seen and isinstance(seen.data, list) else ()
    if right := _meant(context, file, use.attr, names):
        uses = [n for n in nodes_in(file.tree, ast.Attribute) if n.attr == use.attr]
        yield from _respell(context, file, uses, use.attr, right)


def _fixtures(context: FailureContext, file: SourceFile) -> dict[str, SourceFile | None]:
    """The fixtures that a test file can request, each with the file that defines it."""
    paths = (p for p in context.source.paths if p.rpartition("/")[2] == "conftest.py")
    above = [context.source[p] for p in paths if file.path.startswith(p[: -len("conftest.py")])]
    return dict.fromkeys(_PYTEST_FIXTURES) | {
        function.name: home
        for home in (*above, file)
        for function in home.parents
        if isinstance(function, Function) and "fixture" in decorators(function)
    }


def _fixture(context: FailureContext, name: str) -> Iterator[Proposal]:
    test = function_of_test(context.source, context.failure.test)
    if test is None:
        return
    file, fixtures = test.file, _fixtures(context, test.file)
    homes = [Definition(f, f.tree) for f in dict.fromkeys(fixtures.values()) if f and f.tree]
    changes = (renamed_in(context, h, r, name) for h in homes if (r := removal(context, h, name)))
    change = next(filter(None, changes), None)
    right = change.new if change else _meant(context, file, name, fixtures)
    users = [
        function
        for function in file.parents
        if isinstance(function, Function) and name in bindings(function)
        if "fixture" in decorators(function) or function.name.startswith("test")
        if right not in bindings(function)
        if function is test.node or "parametrize" not in decorators(function)
    ]
    uses = [node for function in users for node in _named(function, name)]
    if right:
        yield from _respell(context, file, uses, name, right, change and change.cause)


def _is_known(context: FailureContext, file: SourceFile, name: str) -> bool:
    """Whether the product or a document has the name, which is then no slip of one test."""
    word, source = re.compile(rf"\b{name}\b"), context.source
    prose = (source[path] for path in source.paths if path.endswith((".md", ".rst")))
    others = (other for other in source.mentioning(name) if other is not file)
    return any(word.search(other.text) for other in (*others, *prose))


def _meant(
    context: FailureContext, file: SourceFile, wrong: str, names: Iterable[str]
) -> str | None:
    """The one name that `wrong` is a misspelling of."""
    found = [name for name in set(names) if is_typo(wrong, name)]
    if len(found) != 1 or _is_known(context, file, wrong):
        return None
    # A commit that respelt every use in the file may be ahead of a rename in the product.
    culprit, word = context.lab.culprit(), re.compile(rf"\b{found[0]}\b")
    before = context.version(culprit.commit.parent, file.path) if culprit else None
    is_respelt = before and len(word.findall(before.text)) > 1 and not word.search(file.text)
    # If the test passed with that spelling, it is the definition that changed.
    has_worked = before and wrong in names_in(before.text)
    return None if is_respelt or has_worked else found[0]


def _respell(
    context: FailureContext,
    file: SourceFile,
    uses: Iterable[ast.AST],
    wrong: str,
    right: str,
    cause: str | None = None,
) -> Iterator[Proposal]:
    test = function_of_test(context.source, context.failure.test)
    own = set(ast.walk(test.node)) if test else set()
    yield from proposal(
        f"Write `{right}` for `{wrong}` in the test",
        f"{cause}, but {file.path} uses `{wrong}`."
        if cause
        else f"{file.path} uses `{wrong}`, where there is only a `{right}`.",
        f"Use `{right}` there.",
        [
            rename(file, use, right, REQUIRED if use in own or context.ran(file, use) else OPTIONAL)
            for use in uses
        ],
        [] if cause else [f"`{wrong}` is taken for a misspelling of `{right}`."],
    )
