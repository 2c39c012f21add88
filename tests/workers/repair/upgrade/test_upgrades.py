"""`fix` on a repository whose library has changed, with a folder of wheels as the index."""

import pytest

from tests.fixtures.package_index import LEAN, PackageIndex
from tests.repos import commit, git, make_repo

TEST = "test_shop.py::test_label"
OLD, NEW = "def pad(text):\n    return f'[{text}]'", "def pad(text):\n    return f'<{text}>'"
SHOP = {
    "shop.py": "import padlib\n\n\ndef label(name):\n    return padlib.pad(name)\n",
    "test_shop.py": "from shop import label\n\ndef test_label():\n    assert label('a') == '[a]'\n",
    ".repair-bot.toml": LEAN,
}


@pytest.fixture
def index(tmp_path, monkeypatch):
    return PackageIndex(tmp_path, monkeypatch)


@pytest.fixture
def fix(repair_bot, index, tmp_path):
    given = (TEST, "--repo", tmp_path / "shop", "--python", index.python, "--json")
    return lambda *flags: repair_bot("fix", *given, *flags).json


def test_a_pin_that_differs_is_named_and_history_is_spared(index, fix, tmp_path):
    index.publish("padlib", "3.0", NEW, install=True)
    repo = make_repo(tmp_path / "shop", {"README": ""})
    pinned = commit(repo, SHOP | {"requirements.txt": "PadLib==1.0  # labels\n"})
    commit(repo, {"README": "A shop."})
    result = fix()
    assert (result["outcome"], result["culprit"], result["culprit_package"]) == (
        "no_fix",
        None,
        None,
    )
    assert "`padlib` 3.0, where `requirements.txt` asks for `==1.0`" in result["summary"]
    assert "History was not searched" in result["body"] and pinned[:10] in result["body"]
    assert "--try-versions" in result["body"]


@pytest.mark.full
def test_a_guilty_commit_is_named_though_a_pin_differs(index, fix, tmp_path):
    index.publish("padlib", "3.0", OLD, install=True)
    repo = make_repo(tmp_path / "shop", SHOP | {"requirements.txt": "padlib==1.0\n"})
    guilty = commit(repo, {"shop.py": SHOP["shop.py"].replace("pad(name)", "pad(name * 2)")})
    result = fix("--try-versions")
    assert (result["culprit"], result["culprit_package"], result["differences"]) == (
        guilty,
        None,
        [],
    )


@pytest.mark.full
def test_releases_are_bisected_and_the_cap_is_a_choice(index, fix, tmp_path):
    index.publish("padlib", "1.0", OLD)
    index.publish("padlib", "1.1", OLD)
    index.publish("padlib", "2.0", NEW)
    index.publish("padlib", "3.0", NEW, install=True)
    before = sorted(index.site_packages.rglob("*"))
    repo = make_repo(tmp_path / "shop", {"README": ""})
    commit(repo, SHOP | {"requirements.txt": "padlib>=1.0\n"})
    result = fix("--try-versions")
    assert result["culprit_package"] == {"name": "padlib", "good": "1.1", "bad": "2.0"}
    (choice,) = result["choices"]
    assert (result["outcome"], result["culprit"], choice["stopgap"]) == ("no_fix", None, True)
    assert "+padlib>=1.0,<2.0" in choice["diff"]
    assert sorted(index.site_packages.rglob("*")) == before
    assert choice["command"].endswith("--pin")


@pytest.mark.full
def test_pin_commits_the_cap(index, fix, tmp_path):
    index.publish("padlib", "1.0", OLD)
    index.publish("padlib", "2.0", NEW, install=True)
    repo = make_repo(tmp_path / "shop", SHOP | {"requirements.txt": "padlib>=1.0\n"})
    picked = fix("--pin")
    assert (picked["verdict"], "Stopgap" in picked["title"]) == ("needs follow-up", True)
    assert git(repo, "show", f"{picked['branch']}:requirements.txt") == "padlib>=1.0,<2.0"


@pytest.mark.full
def test_a_cap_that_breaks_another_test_is_not_offered(index, fix, tmp_path):
    index.publish("padlib", "1.0", OLD)
    index.publish("padlib", "2.0", f"{NEW}\nWIDTH = 2", install=True)
    other = "import padlib\n\n\ndef test_width():\n    assert padlib.WIDTH\n"
    make_repo(tmp_path / "shop", SHOP | {"requirements.txt": "padlib\n", "test_width.py": other})
    result = fix("--try-versions")
    assert (result["culprit_package"]["bad"], result["choices"]) == ("2.0", [])
    assert "No cap is offered" in result["body"] and "test_width" in result["body"]


@pytest.mark.full
def test_an_sdist_is_never_built_and_a_needed_release_comes_along(index, fix, tmp_path):
    index.publish("brackets", "1.0", OLD)
    index.publish("padlib", "1.0", "from brackets import pad", requires=["brackets<2"])
    (index.wheels / "padlib-1.5.tar.gz").write_bytes(b"")
    index.publish("padlib", "2.0", NEW, install=True)
    make_repo(tmp_path / "shop", SHOP)
    result = fix("--try-versions")
    assert result["culprit_package"] == {"name": "padlib", "good": "1.0", "bad": "2.0"}
    assert "installed with `brackets==1.0`" in result["body"]
    assert "`1.5` could not be tried" in result["body"]


@pytest.mark.full
def test_a_green_log_names_a_package_that_no_file_pins(index, fix, tmp_path):
    index.publish("padlib", "1.0", OLD)
    index.publish("padlib", "3.0", NEW, install=True)
    make_repo(tmp_path / "shop", SHOP)
    (log := tmp_path / "green.log").write_text("Successfully installed padlib-1.0\n")
    assert "the green run had `==1.0`" in fix("--green-log", log)["summary"]
    assert fix("--green-log", log, "--try-versions")["culprit_package"]["good"] == "1.0"


@pytest.mark.full
def test_a_bare_fix_mends_a_slip_and_caps_two_libraries(index, repair_bot, tmp_path):
    for name in ("padlib", "boxlib"):
        index.publish(name, "1.0", OLD)
        index.publish(name, "2.0", NEW, install=True)
    files = {
        "requirements.txt": "padlib\nboxlib\n",
        "box.py": SHOP["shop.py"].replace("padlib", "boxlib"),
        "test_box.py": SHOP["test_shop.py"].replace("shop", "box"),
        "sums.py": "def double(number):\n    return 2 * numbr\n",
        "test_sums.py": "from sums import double\n\ndef test_it():\n    assert double(2) == 4\n",
    }
    repo = make_repo(tmp_path / "shop", SHOP | files)
    given = ("--repo", repo, "--python", index.python, "--budget", "1200", "--json")
    result = repair_bot("fix", *given, "--pin").json
    assert result["outcome"] == "fixed", result["body"]
    assert result["culprit_package"]["bad"] == "2.0"
    assert git(repo, "show", f"{result['branch']}:requirements.txt") == "padlib<2.0\nboxlib<2.0"
