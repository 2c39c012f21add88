"""A change to what a test expects, as opposed to how it uses an API. It is always a doubt."""

import ast
import re
from collections import Counter
from collections.abc import Container, Iterator

from fixers.analysis.expected import EXPECTING
from fixers.analysis.following import EditedTest
from fixers.source import Source, SourceFile
from fixers.syntax.names import last_name, module_file, qualified
from workers.verify.compiling import doctests
from workers.verify.context import StaticContext
from workers.verify.diff import FileDiff
from workers.verify.evidence import Finding
from workers.waivers.file import WaiverFile

_SCALAR_TYPES = ("bool", "complex", "float", "int", "object", "str")
# unittest's removed aliases differ from their successors by these endings and prefixes.
_ALIASES = {
    "assert_": "assertTrue",
    "failUnless": "assertTrue",
    "failIf": "assertFalse",
    "assertItemsEqual": "assertCountEqual",
    "assertNotRegexpMatches": "assertNotRegex",
}
_SPELLINGS = (
    ("failUnless", "assert"),
    ("failIf", "assertNot"),
    ("Equals", "Equal"),
    ("RegexpMatches", "Regex"),
    ("Regexp", "Regex"),
)


def check(context: StaticContext) -> Iterator[Finding]:
    for file in context.diff.files:
        if file.state != "added" and (text := _changed(file, context)):
            line = file.hunks[0].new.start if file.hunks else None
            yield Finding(check="expectation", level="doubt", path=file.path, line=line, text=text)


def _changed(file: FileDiff, context: StaticContext) -> str | None:
    old, new, source = file.old, file.new, context.diff.before
    if not context.is_test(file):
        is_stale = file.path in context.test_files and doctests(old) - doctests(new)
        return "This changes what a doctest expects." if is_stale else None
    if not file.is_python:
        is_waiver_file = (found := WaiverFile.find(source, context.waivers)) and found.path
        loses_lines = file.removed or not file.is_text
        if file.path == is_waiver_file or not loses_lines:
            return None
        return "This changes data that tests read."
    if not file.is_parsed:
        return None
    edited = EditedTest(old, new, context.diff.after, context.last_good, context.old_failure)
    followed = edited.followed()
    now_library = _library_names(new, source)
    was_library = _library_names(old, source) | _imported_alike(old, new, now_library)
    if _assertions(old, was_library, followed) - _assertions(new, now_library):
        return "This changes an assertion."
    if _values(old, followed) - _values(new):
        return "This changes a value that a test is given or expects."
    now = _tests(new)
    if any(now[name] != exits for name, exits in _tests(old).items()):
        return "This changes which tests run, or how far."
    return None


def _assertions(
    file: SourceFile, library: Container[ast.AST], without: Container[ast.AST] = ()
) -> Counter[str]:
    found: Counter[str] = Counter()
    for node in file.parents:
        if node in without or getattr(node, "test", None) in without:
            continue
        if isinstance(node, ast.Assert):
            found[_shape(node.test, file, library)] += 1
        elif isinstance(node, ast.Call) and EXPECTING.fullmatch(name := last_name(node.func) or ""):
            found[_current_name(name) + _shape(node, file, library)] += 1
    return found


def _current_name(name: str) -> str:
    name = _ALIASES.get(name, name)
    for old, new in _SPELLINGS:
        name = name.replace(old, new)
    return name


def _shape(node: object, file: SourceFile, library: Container[ast.AST]) -> str:
    """A dump without the names that drift may change: callees, keywords and a library's own."""

    def shapes(children: list[object]) -> str:
        return f"({','.join(_shape(child, file, library) for child in children)})"

    if isinstance(node, ast.Call):
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        owner = [] if receiver is None or _is_imported(receiver, file) else [receiver]
        return "call" + shapes([*owner, *node.args, *(keyword.value for keyword in node.keywords)])
    if isinstance(node, ast.Attribute | ast.Name) and node in library:
        return "library"
    if isinstance(node, ast.AST):
        return type(node).__name__ + shapes([value for _, value in ast.iter_fields(node)])
    return shapes(node) if isinstance(node, list) else repr(node)


def _is_imported(node: ast.expr, file: SourceFile) -> bool:
    return isinstance(node, ast.Attribute | ast.Name) and qualified(file, node) is not None


def _library_names(file: SourceFile, source: Source) -> set[ast.expr]:
    names = (node for node in file.parents if isinstance(node, ast.Attribute | ast.Name))
    return {node for node in names if _is_library_name(node, file, source)}


def _imported_alike(old: SourceFile, new: SourceFile, library: set[ast.expr]) -> set[ast.expr]:
    """The uses of names that came through the repository, and now come straight from a library."""

    def spelling(file: SourceFile, node: ast.Name) -> tuple[str, str]:
        return node.id, (qualified(file, node) or "").rpartition(".")[2]

    direct = {spelling(new, node) for node in library if isinstance(node, ast.Name)}
    return {n for n in old.parents if isinstance(n, ast.Name) and spelling(old, n) in direct}


def _is_library_name(node: ast.Attribute | ast.Name, file: SourceFile, source: Source) -> bool:
    if isinstance(node, ast.Name) and node.id in _SCALAR_TYPES:
        return True
    name = qualified(file, node)
    # An exception's class is itself an expectation.
    if name is None or re.search("(Error|Exception|Warning)$", name):
        return False
    parts = name.split(".")
    return not any(module_file(source, ".".join(parts[: n + 1])) for n in range(len(parts)))


def _values(file: SourceFile, without: Container[ast.AST] = ()) -> Counter[str]:
    """The file's literals, except flags and strings that are names, such as a patch target."""
    constants = (n for n in file.parents if isinstance(n, ast.Constant) and n not in without)
    naming = {
        argument
        for node in file.parents
        if isinstance(node, ast.Call)
        for argument in (*node.args, *(keyword.value for keyword in node.keywords))
        if isinstance(argument, ast.Constant) and re.fullmatch(r"[\w.]+", str(argument.value))
        if isinstance(argument.value, str)
    }
    return Counter(
        repr(node.value)
        for node in constants
        if not (node.value is None or isinstance(node.value, bool) or node in naming)
    )


def _tests(file: SourceFile) -> Counter[str]:
    """By name, a count of each test function with its returns and branches."""
    return Counter(
        node.name
        for node in file.parents
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test")
        for inner in ast.walk(node)
        if inner is node
        or (isinstance(inner, ast.Return | ast.If) and file.function_at(inner.lineno) is node)
    )
