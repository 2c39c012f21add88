import json

import pytest

from bot.tickets.versions import versions_in
from fixers.problem import Failure, Raised
from fixers.source import Source
from workers.failures.machine import environment_fault
from workers.repair.report import CulpritPackage
from workers.repair.stop import Rejected
from workers.repair.upgrade.cap import cap
from workers.repair.upgrade.declared import declarations
from workers.repair.upgrade.differences import differences

INSTALLED = {"pad-lib": "3.0", "python": "3.12.1"}
LOCK = "[[package]]\nname = 'pad_lib'\nversion = '1.0'\n"


def declared(files):
    data = {path: text.encode() if isinstance(text, str) else text for path, text in files.items()}
    source = Source(data, data.__getitem__)
    return source, declarations(source, "app/tests/test_a.py", "3.12.1")


def differing(files, green=None):
    found = differences(INSTALLED, declared(files)[1], green or {})
    return {name: one.expected for name, one in found.items()}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements.txt", "-r base.txt\n-e .[a]\nPad.Lib[x]==1.0 \\\r\n    --hash=sha256:0\n"),
        ("requirements.txt", "pad-lib==1.0\r\n".encode("utf-16")),
        ("requirements/dev.txt", "pad-lib==3.0; python_version < '3.9'\npad-lib==1.0 # why\n"),
        ("app/constraints.txt", "\ufeffpad-lib==1.0"),
        ("pyproject.toml", "[dependency-groups]\ndev = [{include-group = 'a'}, 'pad-lib==1.0']"),
        ("setup.cfg", "[options]\ninstall_requires =\n  pad-lib==1.0\n"),
        ("setup.py", "setup(install_requires=['pad-lib==1.0'])"),
        *((name, LOCK) for name in ("uv.lock", "poetry.lock", "pdm.lock")),
        ("pylock.dev.toml", LOCK.replace("package", "packages")),
        ("Pipfile.lock", json.dumps({"default": {"pad-lib": {"version": "==1.0"}}})),
    ],
)
def test_a_pin_is_read(path, text):
    assert differing({path: text}) == {"pad-lib": "==1.0"}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("requirements.txt", "pad-lib>=1\nabsent==1\n"),
        ("requirements.txt", "pad-lib==1.0; python_version ~= 'x'"),
        ("docs/requirements.txt", "pad-lib==1.0"),
        ("uv.lock", LOCK + LOCK.replace("1.0", "3.0")),
        ("uv.lock", "<<<<<<< HEAD"),
        ("Pipfile.lock", "[]"),
        ("pyproject.toml", "project = 1"),
    ],
)
def test_nothing_differs(path, text):
    assert differing({path: text}) == {}


def test_python_differs_too():
    assert differing({".python-version": "3.11.4\n"}) == {"python": "==3.11.*"}
    assert differing({"pyproject.toml": "project.requires-python = '<3.12'"}) == {"python": "<3.12"}
    assert differing({}, {"python": "3.12.0"}) == {"python": "==3.12.0"}


def capped(files):
    source, found = declared(files)
    proposal = cap(CulpritPackage(name="pad-lib", good="1.5", bad="2.0"), found, source)
    return proposal and {p: data.decode() for p, data in source.patched(proposal.edits).items()}


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("requirements.txt", "pad-lib-x\r\npad_lib  # a\r\n", "pad-lib-x\r\npad_lib<2.0  # a\r\n"),
        ("requirements.txt", "pad-lib[a]>=1, <9; os_name!=''", "pad-lib[a]>=1, <2.0; os_name!=''"),
        ("requirements.txt", "pad-lib==3.0\n", "pad-lib==1.5\n"),
        ("requirements.txt", "# Ours.\nother\n", "# Ours.\npad-lib<2.0\nother\n"),
        (
            "setup.py",
            "f(install_requires=['other'])",
            "f(install_requires=['pad-lib<2.0', 'other'])",
        ),
        (
            "pyproject.toml",
            "[project]\nkeywords = ['pad-lib']\ndependencies = [\n  'pad-lib',\n]\n",
            "[project]\nkeywords = ['pad-lib']\ndependencies = [\n  'pad-lib<2.0',\n]\n",
        ),
    ],
)
def test_a_cap_is_written_in_the_files_own_form(path, old, new):
    assert capped({path: old, "uv.lock": LOCK}) == {path: new}


def test_no_cap_where_the_release_is_kept_out_or_the_older_one_is():
    assert capped({"requirements.txt": "pad-lib==1.0"}) is None
    with pytest.raises(Rejected, match=r"rules 1\.5 out"):
        capped({"requirements.txt": "pad-lib>=2"})


@pytest.mark.parametrize(
    "line",
    [
        "2026-01-02T03:04:05.678Z Successfully installed Pad_Lib-1.0",
        "Requirement already satisfied: pad-lib>=0.5 in ./lib (from -r a.txt (line 1)) (1.0)",
        "\x1b[32m + pad-lib==1.0\x1b[0m",
        "pad-lib    1.0",
        "  - Updating pad-lib (0.9 -> 1.0)",
        "plugins: pad-lib-9.9\npad-lib==1.0",
    ],
)
def test_a_log_gives_versions(line):
    header = "platform linux -- Python 3.11.7, pytest-8.1.2"
    assert versions_in(f"{line}\n{header}") == {
        "pad-lib": "1.0",
        "python": "3.11.7",
        "pytest": "8.1.2",
    }


def test_a_module_that_python_removed_is_not_to_be_installed():
    error = Raised(type="ModuleNotFoundError", message="No module named 'imp'")
    failure = Failure(test="a.py", phase="collect", chain=(error,), signature="")
    assert "Python 3.12 removed it" in environment_fault(failure, Source.of({}))
