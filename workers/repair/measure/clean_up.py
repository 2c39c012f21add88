"""Writes the fixture that restores what a test leaves behind."""

import ast
import re

from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.imports import add_import, spelling
from fixers.syntax.names import bindings, first_line, function_of_test
from workers.runner.guest.state import SETTERS
from workers.runner.trial import Leak

# `{0}` is the state. Containers are restored in place, as other modules may hold them too.
_BODIES = {
    "attribute": ("saved = {0}", "yield", "{0} = saved"),
    # An object that is made on first use: the test then makes one of its own.
    "object": ("saved = {0}", "{0} = None", "yield", "{0} = saved"),
    "dict": ("saved = dict({0})", "yield", "{0}.clear()", "{0}.update(saved)"),
    "set": ("saved = set({0})", "yield", "{0}.clear()", "{0}.update(saved)"),
    "list": ("saved = list({0})", "yield", "{0}.clear()", "{0}.extend(saved)"),
    "cache": ("yield", "{0}.cache_clear()"),
}


def name_of(leak: Leak) -> str:
    kind, module, path = leak.place
    return leak.file or path if kind == "file" else module + _double_quoted(path)


def restoring(leaks: list[Leak], source: Source) -> list[Edit]:
    """The edits that give each leak's test a fixture; none if one of them cannot have it."""
    patched, paths = source, set()
    for leak in leaks:
        test = function_of_test(patched, leak.test)
        if test is None or (leak.place[0] == "file" and not leak.is_new):
            return []
        path = test.file.path
        paths.add(path)
        patched = patched.after(_fixture(leak, test.file, test.file.statement_of(test.node)))
        for module in (
            _module_for(leak, test.file),
            "pytest",
        ):
            if module and not _spelt(test.file, module):
                patched = patched.after(add_import(patched[path], module))
    return [edit for path in sorted(paths) for edit in source[path].edits_to(patched[path].text)]


def _fixture(leak: Leak, file: SourceFile, test: ast.stmt) -> list[Edit]:
    assert file.tree
    top = next(node for node in (test, *file.ancestors(test)) if file.parents[node] is file.tree)
    word = re.findall(r"[^\W\d]\w*", name_of(leak).removesuffix("()"))[-1]
    name = f"restore_{word.strip('_').removeprefix('get').strip('_').lower()}"
    while name in bindings(file.tree):
        name += "_too"
    pytest = _spelt(file, "pytest") or "pytest"
    body = "".join(f"    {line}\n" for line in _body(leak, file))
    fixture = f"@{pytest}.fixture\ndef {name}():\n{body}\n\n"
    start, above = first_line(test), first_line(file.statement_of(top))
    mark = f'{file.indent(start)}@{pytest}.mark.usefixtures("{name}")\n'
    while above > 1 and file.lines[above - 2].startswith("#"):
        above -= 1
    if above == start:
        return [file.replace_lines(start, start - 1, fixture + mark)]
    return [
        file.replace_lines(above, above - 1, fixture),
        file.replace_lines(start, start - 1, mark),
    ]


def _body(leak: Leak, file: SourceFile) -> list[str]:
    kind, _, path = leak.place
    module = _module_for(leak, file)
    owner = module and (_spelt(file, module) or module)
    state = _imported(leak, file) or f"{owner}{_double_quoted(path)}".removeprefix(".")
    if kind == "file":
        where = f"{owner}.Path({_double_quoted(repr(name_of(leak)))})"
        return [f"path = {where}.absolute()", "yield", "path.unlink(missing_ok=True)"]
    if kind == "variable":
        return [f'with {owner}.patch.dict("os.environ"):', "    yield"]
    if kind == "setting":
        setter = SETTERS.get(leak.place[1:]) or _double_quoted(path).replace(".level", ".setLevel")
        return [f"saved = {state}", "yield", f"{owner}{setter}(saved)"]
    lines = ("yield", "del {0}") if leak.is_new else _BODIES[kind]
    is_global = kind in ("attribute", "object") and state.isidentifier()
    return [*[f"global {state}"] * is_global, *(line.format(state) for line in lines)]


def _module_for(leak: Leak, file: SourceFile) -> str:
    """What the fixture must import; nothing if the state is in the test's own file."""
    kind, module, _ = leak.place
    own = "" if leak.file == file.path or _imported(leak, file) else module
    return {"file": "pathlib", "variable": "unittest.mock"}.get(kind, own)


def _imported(leak: Leak, file: SourceFile) -> str | None:
    """The state by way of a class or an object that the file imports. To assign that is no use."""
    kind, module, path = leak.place
    found = re.fullmatch(r"\.(\w+)(.*)", _double_quoted(path))
    is_inside = found and (found[2] or kind not in ("attribute", "object"))
    if not (found and is_inside and leak.file and file.tree):
        return None
    name = spelling(file, file.tree, f"{module}.{found[1]}")
    return name + found[2] if name and "." not in name else None


def _spelt(file: SourceFile, module: str) -> str | None:
    found = spelling(file, file.tree, module) if file.tree else None
    # `import a` does not import `a.b`.
    return None if found and "." in found and f"import {module}" not in file.text else found


def _double_quoted(code: str) -> str:
    return code if '"' in code else code.replace("'", '"')
