import ast

import pytest

from fixers.source import Source
from fixers.syntax.calls import add_argument, argument, arguments, remove_argument, rename
from fixers.syntax.commas import Collection, add_member
from fixers.syntax.imports import add_import, remove_import, rewrite_import, spelling


def first(text, kind):
    file = Source.of({"m.py": text})["m.py"]
    return file, next(node for node in ast.walk(file.tree) if isinstance(node, kind))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(a,)", "(a, z)"),
        ("()", "(z,)"),
        ("x = a, b", "x = a, b, z"),
        ("[a, (b)]", "[a, (b), z]"),
        ("{\n  a,  # é\n  b,  # two\n}", "{\n  a,  # é\n  b,  # two\n  z,\n}"),
        ("[\n  a,\n  b  # two\n]", "[\n  a,\n  b,  # two\n  z\n]"),
        ("[a,\n b]", "[a,\n b,\n z]"),
    ],
)
def test_a_member_is_added_in_the_collections_layout(before, after):
    file, node = first(before, Collection)
    assert file.patched([add_member(file, node, "z")]).decode() == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f()", "f(z=1)"),
        ("f((a))", "f((a), z=1)"),
        ("(f)(a, k=2)", "(f)(a, k=2, z=1)"),
        ("f(x for x in y)", "f((x for x in y), z=1)"),
        ("f(\n    a,\n)", "f(\n    a,\n    z=1,\n)"),
    ],
)
def test_an_argument_is_added(before, after):
    file, call = first(before, ast.Call)
    assert file.patched([add_argument(file, call, "z=1")]).decode() == after


@pytest.mark.parametrize(
    ("before", "place", "after"),
    [
        ("f(a)", 0, "f()"),
        ("f((a), (b))", 0, "f((b))"),
        ("f(a, k=(1))", 1, "f(a)"),
        ("f(a, b,\n  c)", 1, "f(a,\n  c)"),
        ("f(a,  # why\n  b)", 1, "f(a,  # why\n  )"),
        ("f(\n  a,\n  b,\n)", 1, "f(\n  a,\n)"),
    ],
)
def test_an_argument_is_removed(before, place, after):
    file, call = first(before, ast.Call)
    assert file.patched([remove_argument(file, call, arguments(call)[place])]).decode() == after


def test_a_position_after_a_star_is_unknown():
    _, call = first("f(a, *b, c)", ast.Call)
    assert argument(call, "x", 0).id == "a"
    assert argument(call, "x", 2) is None


def test_only_the_name_of_a_definition_changes():
    file, node = first("@f\nasync  def define(define): ...", ast.AsyncFunctionDef)
    assert file.patched([rename(file, node, "g")]) == b"@f\nasync  def g(define): ..."


@pytest.mark.parametrize(
    ("before", "what", "after"),
    [
        ("import os\n", ("os",), "import os\n"),
        ("import abc\nimport re\n", ("os",), "import abc\nimport os\nimport re\n"),
        ("import numpy\n", ("os",), "import os\n\nimport numpy\n"),
        ("from a import b, d\n", ("a", "c"), "from a import b, c, d\n"),
        ("from a import (\n  b,\n)\n", ("a", "c"), "from a import (\n  b,\n  c,\n)\n"),
        ('"""Doc."""\n\nx = 1\n', ("os",), '"""Doc."""\n\nimport os\n\nx = 1\n'),
        ("x = 1\n", ("os",), "import os\n\nx = 1\n"),
    ],
)
def test_an_import_is_added_in_order(before, what, after):
    file, _ = first(before, ast.Module)
    assert file.patched(add_import(file, *what)).decode() == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import a\nx = 1\n", "x = 1\n"),
        ("from m import (a, b)\n", "from m import (b)\n"),
        ("if x:\n    import a\n", "if x:\n    pass\n"),
    ],
)
def test_an_import_is_removed(before, after):
    file, alias = first(before, ast.alias)
    assert file.patched([remove_import(file, alias)]).decode() == after


def test_a_rewritten_import_keeps_its_local_name():
    file, alias = first("from m import a, b\n", ast.alias)
    patched = file.patched(rewrite_import(file, alias, "n", "c"))
    assert patched == b"from n import c as a\nfrom m import b\n"


def test_a_name_is_spelt_through_the_files_imports():
    file, at = first("import numpy as np\ndef f():\n    return 1", ast.Return)
    assert spelling(file, at, "numpy.float64") == "np.float64"
    assert spelling(file, at, "numpydoc.x") is None
