"""A test's use of an API may be brought up to date, but never what the test expects."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from fixers.source import Source, SourceFile
from fixers.syntax.names import last_name, module_file, qualified

_EXPECTING = re.compile(r"assert.*|fail.*|raises|warns|approx|parametrize")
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


def changed_expectations(old: SourceFile, new: SourceFile, source: Source) -> Iterator[str]:
    if _assertions(old, source) != _assertions(new, source):
        yield "changes an assertion"
    elif _values(old) - _values(new):
        yield "changes a value that a test is given or expects"
    elif _tests(old) != _tests(new):
        yield "changes which tests run, or how far"


def doctests(file: SourceFile) -> Counter[str]:
    """The output that each of a file's doctests expects."""
    found = re.findall(
        r"^[ \t]*>>> .*\n((?:(?![ \t]*(?:>>>|\"{3}|'{3})).*\S.*\n)*)", file.text, re.M
    )
    return Counter(" ".join(output.split()) for output in found)


def _assertions(file: SourceFile, source: Source) -> Counter[str]:
    found: Counter[str] = Counter()
    for node in file.parents:
        if isinstance(node, ast.Assert):
            found[_shape(node.test, file, source)] += 1
        elif isinstance(node, ast.Call) and _EXPECTING.fullmatch(
            name := last_name(node.func) or ""
        ):
            found[_current_name(name) + _shape(node, file, source)] += 1
    return found


def _current_name(name: str) -> str:
    name = _ALIASES.get(name, name)
    for old, new in _SPELLINGS:
        name = name.replace(old, new)
    return name


def _shape(node: object, file: SourceFile, source: Source) -> str:
    """A dump without the names that drift may change: callees, keywords and a library's own."""

    def shapes(children: list[object]) -> str:
        return f"({','.join(_shape(child, file, source) for child in children)})"

    if isinstance(node, ast.Call):
        receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
        owner = [] if receiver is None or _is_imported(receiver, file) else [receiver]
        return "call" + shapes([*owner, *node.args, *(keyword.value for keyword in node.keywords)])
    if isinstance(node, ast.Attribute | ast.Name) and _is_library_name(node, file, source):
        return "library"
    if isinstance(node, ast.AST):
        return type(node).__name__ + shapes([value for _, value in ast.iter_fields(node)])
    return shapes(node) if isinstance(node, list) else repr(node)


def _is_imported(node: ast.expr, file: SourceFile) -> bool:
    return isinstance(node, ast.Attribute | ast.Name) and qualified(file, node) is not None


def _is_library_name(node: ast.Attribute | ast.Name, file: SourceFile, source: Source) -> bool:
    if isinstance(node, ast.Name) and node.id in _SCALAR_TYPES:
        return True
    name = qualified(file, node)
    # An exception's class is itself an expectation.
    if name is None or re.search("(Error|Exception|Warning)$", name):
        return False
    parts = name.split(".")
    return not any(module_file(source, ".".join(parts[: n + 1])) for n in range(len(parts)))


def _values(file: SourceFile) -> Counter[str]:
    """Literals, but for flags and for strings that name something, such as a patch target."""
    values = (node.value for node in file.parents if isinstance(node, ast.Constant))
    naming = {
        id(argument.value)
        for node in file.parents
        if isinstance(node, ast.Call)
        for argument in (*node.args, *(keyword.value for keyword in node.keywords))
        if isinstance(argument, ast.Constant) and re.fullmatch(r"[\w.]+", str(argument.value))
        if isinstance(argument.value, str)
    }
    return Counter(
        repr(value)
        for value in values
        if not (value is None or isinstance(value, bool) or id(value) in naming)
    )


def _tests(file: SourceFile) -> dict[str, int]:
    """Each test function, with its number of early exits and branches."""
    return Counter(
        node.name
        for node in file.parents
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test")
        for inner in ast.walk(node)
        if inner is node
        or (isinstance(inner, ast.Return | ast.If) and file.function_at(inner.lineno) is node)
    )
