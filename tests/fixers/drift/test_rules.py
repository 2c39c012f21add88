"""Every rule, on the real library: its snippet fails, is rewritten, and gives what it says."""

import os
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import packaging
import pytest

from fixers.drift.rules import MoveRule, libraries, moves
from tests.fixers.drift.snippets import APP, Interpreter, proposals, repaired, snippet
from tests.tools import absent

HEAVY = {"pandas": "pandas", "pillow": "PIL", "scipy": "scipy", "sklearn": "sklearn"}
HEAVY["transformers"] = "transformers"


def find_python(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    found = [*pyenv.glob(f"{version}.*/bin/python"), shutil.which(f"python{version}")]
    return found[0] or absent(f"Python {version}", f"put python{version} on PATH, or use pyenv")


@pytest.fixture(scope="module")
def interpreters(tmp_path_factory):
    started = []

    @cache
    def start(library, version):
        if library in HEAVY and not find_spec(HEAVY[library]):
            absent(library, "run `make test-full`")
        folder = tmp_path_factory.mktemp("site")
        (folder / "packaging").symlink_to(Path(packaging.__file__).parent)
        started.append(Interpreter(find_python(version) if version else sys.executable, folder))
        return started[-1]

    yield start
    for interpreter in started:
        interpreter.close()


def cases(*kinds):
    for name, library in libraries().items():
        for kind in kinds:
            for number, rule in enumerate(getattr(library, kind)):
                marks = [pytest.mark.full] if name in HEAVY or rule.python else []
                yield pytest.param(name, rule, marks=marks, id=f"{name}-{kind}-{number}")


@pytest.mark.parametrize(("library", "rule"), list(cases("moved", "changed")))
def test_a_rule_mends_its_snippet(interpreters, library, rule):
    interpreter = interpreters(library, rule.python)
    source = snippet(f"{libraries()[library].prelude}\n{rule.before}\n")

    found = repaired(interpreter, source)

    assert found, interpreter.run(source[APP].text)
    after, steps = found
    assert interpreter.run(after[APP].text) == {"value": rule.gives.strip()}, after[APP].text
    own = [step for step in steps if rule.about in step.root_cause]
    assert own, [step.root_cause for step in steps]
    assert not rule.doubt or rule.doubt in own[0].doubts
    assert isinstance(rule, MoveRule) or own[0].title == rule.title


def a_use_of(name):
    owner, _, last = name.rpartition(".")
    if owner == "builtins":
        return f"result = {last}"
    if owner == "asyncio.Task":
        return f"import asyncio\nresult = {name}"
    return f"from {owner} import {last}\nresult = {last}" if owner else f"import {last}"


@pytest.mark.parametrize(
    ("library", "rule"), [case for case in cases("moved") if len(case.values[1].successors) > 1]
)
def test_every_listed_name_is_gone_and_has_its_successor(interpreters, library, rule):
    interpreter, faults = interpreters(library, rule.python), {}
    for name in rule.successors:
        assert moves()[name] is rule, f"{name} has two rules"
        # A deprecated module warns on its first import, which another test may have made.
        interpreter.run(f"import {name.partition('.')[0]}")
        source = snippet(f"import warnings\nwarnings.simplefilter('error')\n{a_use_of(name)}\n")
        if "warnings.simplefilter" in rule.before:
            # These warn only when they are called, and before they look at their arguments.
            source = snippet(f"{source[APP].text.rstrip()}()\n")
            (proposal,), _ = proposals(interpreter, source)
            failure = interpreter.failure(source.after(proposal.edits))
            assert not failure or failure.cause.type == "TypeError"
        elif not interpreter.failure(source):
            faults[name] = "still there"
        elif not repaired(interpreter, source, depth=1):
            faults[name] = "not mended"
    assert not faults
