import json
import subprocess

import pytest

from fixers.expectation.strings import HOLE, edit_string, text_of
from fixers.parsing import comments, parse_module, unbound_globals, unparse
from fixers.source import SourceFile
from tests.fixers.parsing import outline
from tests.tools import newest_python

VALID = [
    'é = f"ü{d["a"]}{{{d["#"]!r:>{w["x"]}.2f}}}\\N{BULLET}"',
    'x = (rf"\\d{"\\n".join(a)}"\n     "{b}" f"{c = }{d=:x}{e, f}")',
    'x = f"{a # it\'s "a"\n  + f"{f"{1 != "2"}"}"}"',
    'x = f"""a "b"\n{(lambda: """c""")()}\\\n{ {1: 2}[1] }" """',
    'x = t"a{b!s:{c}}" t"{d}"; y = t""',
    "@cache\nasync def f[Ü: (int, str) = int, *Ts = *tuple[int], **P,](a: Ü): ...",
    'class A[  # why\n  T: f"{"x"}",\n](B):\n  def get[U](self): type = 1; return type',
    "type A = int\nif a: type B[T = int] = (\n  list[T]\n)\ntype(a)[0] = type",
    "try: pass\nexcept A, (B,\n  C) : pass",
    "try: pass\nexcept* A,: pass",
    "def f[T]():\r\n  return t'{T}'\r\n",
]
INVALID = [
    "def f[](): pass",
    "def f[*T: int](): pass",
    "def f[a.b](): pass",
    "a: type X = int",
    "type X = y = int",
    "try: pass\nexcept A, B as e: pass",
    'f"{d["a"]!x}"',
    'f"{d["a"]}{}"',
    'f"{d["a"]} }"',
    'f"{d["a"] b}"',
    't"a" "b"',
    'f"{"a"}" b"b"',
    'f"{' * 500,
]


@pytest.fixture(scope="module")
def by_python_314():
    texts = [*VALID, *INVALID, *(unparse(parse_module(text)) for text in VALID)]
    printed = subprocess.check_output(
        [newest_python(), outline.__file__], input=json.dumps(texts), text=True
    )
    return dict(zip(texts, json.loads(printed), strict=True))


@pytest.mark.parametrize("text", VALID)
def test_the_tree_and_its_positions_are_those_of_python_314(by_python_314, text):
    tree, (placed, bare) = parse_module(text), by_python_314[text]

    assert outline.outline(tree) == placed
    assert by_python_314[unparse(tree)][1] == bare


@pytest.mark.parametrize("text", INVALID, ids=lambda text: text[:30])
def test_what_python_314_refuses_has_no_tree(by_python_314, text):
    assert by_python_314[text] is None
    assert SourceFile("a.py", text.encode()).tree is None


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b'def f[T](): return f"{"a"}"\nx = = 1\n', "invalid syntax (line 2)"),
        (b"type A = int\nx = (\n", "'(' was never closed (line 2)"),
        (b"x = '\xff'\n", "it is not valid utf-8"),
    ],
)
def test_the_error_is_the_true_one(data, why):
    assert SourceFile("a.py", data).syntax_error == why


def test_a_type_parameter_is_bound_only_within_its_owner():
    text = (
        "class A[T: Bound]:\n    def f[U](self) -> U: return T, t'{shown}'\n"
        "type B[V] = V | A | B\ndef g(): return U\n"
    )
    assert unbound_globals(text) - {"object"} == {"Bound", "shown", "U"}


def test_a_hash_in_a_nested_string_starts_no_comment():
    assert comments('x = f"{d["#1"]}"\ny = 1  # bug 2\n') == {2: "# bug 2"}


def test_a_field_may_hold_the_quotes_of_the_string_that_is_updated():
    file = SourceFile("a.py", b'f"to {d["a"]}, {{x}}"')
    string = file.tree.body[0].value

    assert text_of(file, string) == f"to {HOLE}, {{x}}"
    edits = edit_string(file, string, f"for {HOLE}, {{x}}")
    assert file.patched(edits) == b'f"for {d["a"]}, {{x}}"'


def test_the_locals_of_a_function_named_top_are_no_globals():
    code = "def top(n):\n    global kept\n    kept = own = n + gone\ndef f(): return kept, own\n"
    assert unbound_globals(code) == {"gone", "own"}
