"""Which uses of a removed API must stay as they are, and which files support older releases."""

import ast
import re
from itertools import pairwise

from fixers.source import Source, SourceFile
from fixers.syntax.names import last_name, qualified

_VERSION_TEST = re.compile(r"(?i)version|(?<![a-z])py(thon)?_?[23]|\b(old|new|legacy)_(np|torch)")
_DRIFT_ERRORS = re.compile(r"\b(Import|ModuleNotFound|Attribute|Name)Error\b")
_PYTHON_2 = re.compile(
    r"^from __future__ import (?!annotations$)|^\s*(import|from) (six|future)\b|\bPY[23]\b"
    r"|compat\w* import \(?[\w\s,]{0,200}\b(string_types|text_type|iteritems|zip|x?range)\b"
    r"|version_info(\[0\]|\.major)? *[<>=]+ *\(?[23](, ?0?)?\)?(:|$)",
    re.MULTILINE,
)
_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")
_NOT_THE_PACKAGE = re.compile(r"(^|/)(docs?|_?vendor(ed)?|third_?party)/|(^|/)setup\.py$")


def is_in_package(path: str) -> bool:
    return not _NOT_THE_PACKAGE.search(path)


def reason_to_leave(file: SourceFile, node: ast.AST) -> str | None:
    """Why a use that did not fail is not rewritten along with the one that did."""
    for child, parent in pairwise([node, *file.ancestors(node)]):
        if file.is_test and _is_assertion(parent):
            return "in a test's assertion"
        if _chooses_by_version(file, node, child, parent):
            return "behind a version check or a fallback"
    return None


def _is_assertion(node: ast.AST) -> bool:
    called = last_name(node) or "" if isinstance(node, ast.Call) else ""
    return isinstance(node, ast.Assert) or called.startswith(("assert", "raises", "warns"))


def _chooses_by_version(file: SourceFile, node: ast.AST, child: ast.AST, parent: ast.AST) -> bool:
    match parent:
        case ast.If(test) | ast.IfExp(test) | ast.BoolOp(values=[test, *_]) if child is not test:
            asks = (n for n in ast.walk(test) if isinstance(n, ast.Call) and len(n.args) == 2)
            return bool(_VERSION_TEST.search(file.code(test))) or any(
                last_name(call) == "hasattr"
                and (qualified(file, call.args[0]) or str(last_name(node)) in file.code(call))
                for call in asks
            )
        case ast.Try(body, handlers) if child in handlers or (child in body and len(body) <= 3):
            # An import that is only tried, with nothing to take its place, is now silently lost.
            if isinstance(node, ast.alias) and all(type(h.body[0]) is ast.Pass for h in handlers):
                return False
            return any(_is_fallback(file, handler) for handler in handlers)
    return False


def _is_fallback(file: SourceFile, handler: ast.ExceptHandler) -> bool:
    if handler.type and _DRIFT_ERRORS.search(file.code(handler.type)):
        return not isinstance(handler.body[-1], ast.Raise)
    return any(isinstance(node, ast.alias) for node in ast.walk(handler))


def supports_older(source: Source, file: SourceFile, needs: str | None) -> bool:
    """Whether a file or its packaging shows support for releases before, say, `SciPy 1.6`."""
    if not needs:
        return False
    library, _, version = needs.rpartition(" ")
    if library == "Python":
        minors = re.findall(r"version_info[^\n(]*\(3, ?(\d+)", file.text)
        older = any(int(minor) <= int(version.partition(".")[2]) for minor in minors)
        packaging = (source[name].text for name in _PACKAGING if name in source)
        is_declared = any("Programming Language :: Python :: 2" in text for text in packaging)
        return older or is_declared or bool(_PYTHON_2.search(file.text))
    package = {"Pillow": "PIL", "scikit-learn": "sklearn"}.get(library, library.lower())
    reads = (node for node in file.parents if last_name(node) == "__version__")
    return any((qualified(file, node) or "").startswith(f"{package}.") for node in reads)
