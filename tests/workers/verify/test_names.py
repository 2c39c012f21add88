"""Uses that a patch leaves unable to work, and definitions that it makes twice."""

import pytest

from tests.workers.verify.judging import kinds, read

LIB = "def load(path, strict=False):\n    return path, strict\n"
RENAMED = {"lib.py": LIB.replace("load", "fetch")}
BASE = """
class Base:
    def __init__(self, size):
        self.size = size

    def run(self):
        return self.step(1)

    def step(self, n):
        return n
"""


@pytest.mark.parametrize(
    "use",
    [
        "from lib import load",
        "import lib\nlib.load(1)",
        "from unittest import mock\nmock.patch('lib.load')",
        "import lib\ndef test(monkeypatch):\n    monkeypatch.setattr(lib, 'load', 1)",
    ],
)
def test_a_use_of_a_renamed_function_blocks(use):
    (finding,) = read({"lib.py": LIB, "app.py": use}, RENAMED)

    assert (finding.check, finding.level, finding.path) == ("unresolved", "blocks", "app.py")
    assert finding.text == "`lib.py` has no `load`."


@pytest.mark.parametrize(
    ("use", "old", "new"),
    [
        ("from lib import load as get\nget(1, strict=True)", "strict", "exact"),
        ("import lib\nlib.load(1)", "=False", ""),
        ("import base\nclass A(base.Base):\n    def f(self):\n        self.size", ".size", ".n"),
        ("import base\nclass A(base.Base):\n    def f(self):\n        super().run()", "run", "go"),
        ("import base\nclass A(base.Base): ...\nA(1)", "self, size", "self, size, unit"),
        ("import base\nclass A(base.Base):\n    def step(self, n): ...", "step", "advance"),
        ("", "return path", "return paths"),
    ],
)
def test_a_changed_signature_or_member_blocks_its_old_users(use, old, new):
    before = {"lib.py": LIB, "base.py": BASE, "app.py": use}
    patch = {path: before[path].replace(old, new) for path in ("lib.py", "base.py")}

    assert ("unresolved", "blocks") in kinds(read(before, patch))


def test_an_import_of_a_deleted_module_blocks():
    before = {"pkg/__init__.py": "", "pkg/lib.py": LIB, "pkg/app.py": "from .lib import load"}

    assert kinds(read(before, {"pkg/lib.py": None})) == {("unresolved", "blocks")}


@pytest.mark.parametrize(
    ("path", "use", "more"),
    [
        ("app.py", "try:\n    from lib import load\nexcept ImportError:\n    pass", ""),
        ("app.py", "import lib, pytest\nwith pytest.raises(AttributeError):\n    lib.load", ""),
        ("app.py", "import lib\nif hasattr(lib, 'load'):\n    lib.load(1)", ""),
        ("app.py", "from lib import load", "def __getattr__(name): ...\n"),
        ("app.py", "from lib import load", "from json import *\n"),
        ("app.py", "from json import load\nfrom lib import never_there", ""),
        ("docs/app.py", "from lib import load", ""),
    ],
)
def test_what_may_still_work_does_not_block(path, use, more):
    findings = read({"lib.py": LIB + more, path: use}, {"lib.py": RENAMED["lib.py"] + more})

    assert "blocks" not in {finding.level for finding in findings}


def test_a_decorator_may_have_a_signature_of_its_own():
    lib = "import click\n@click.command()\n" + LIB
    before = {"lib.py": lib, "app.py": "from lib import load\nload(1, strict=True)"}

    assert not read(before, {"lib.py": lib.replace("strict", "exact")})


def test_an_attribute_of_an_unknown_object_is_only_a_doubt():
    before = {"base.py": BASE, "app.py": "def f(job):\n    return job.run()"}

    findings = read(before, {"base.py": BASE.replace("run", "go")})

    assert kinds(findings) == {("unresolved", "doubt")}


def test_a_new_abstract_method_blocks_where_a_class_without_it_is_made():
    base = "import abc\nclass Base(abc.ABC):\n    size = 1\n"
    before = {"base.py": base, "app.py": "import base\nclass A(base.Base): ...\nA()"}
    patch = {"base.py": base + "    @abc.abstractmethod\n    def close(self): ...\n"}

    assert kinds(read(before, patch)) == {("unresolved", "blocks")}


def test_a_renamed_override_that_calls_the_wrapper_would_recurse():
    app = "import base\nclass A(base.Base):\n    def run(self):\n        return super().run()\n"
    before = {"base.py": BASE, "app.py": app}
    half = app.replace("def run(self)", "def step(self, n)")

    assert kinds(read(before, {"app.py": half})) == {("recursion", "blocks")}
    assert not read(before, {"app.py": half.replace("run()", "step(n)")})


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("def load(): ...", {("defined-twice", "blocks")}),
        ("if LIB:\n    def load(): ...", set()),
        ("@load.register\ndef load(): ...", set()),
        ("first = load\ndef load(): ...", set()),
    ],
)
def test_a_second_definition_blocks_only_if_the_first_is_lost(second, expected):
    before = {"lib.py": "LIB = 1\n" + LIB}

    assert kinds(read(before, {"lib.py": before["lib.py"] + second})) == expected


def test_a_copy_of_another_modules_function_is_a_doubt():
    findings = read({"lib.py": LIB, "app.py": ""}, {"app.py": LIB})

    assert kinds(findings) == {("copied-definition", "doubt")}


def test_each_module_has_its_own_special_functions():
    listing = "def __dir__():\n    return []\n"

    assert not read({"lib.py": listing, "app.py": ""}, {"app.py": listing})
