import re
import subprocess
import sys
from pathlib import Path

import pytest

from bot.settings.repository import FILE, RepositorySettings, parse_settings
from tests.fixtures.servers import free_port
from tests.repos import commit, make_repo


@pytest.fixture
def repo(tmp_path):
    files = ("src/shop/__init__.py", "tests/__init__.py", "tests/test_a.py", "tests/ci/waives.txt")
    return make_repo(tmp_path, dict.fromkeys(files, ""))


def test_init_writes_what_it_finds(repo, repair_bot):
    assert repair_bot("init", "--repo", repo).status == 0
    settings = parse_settings((repo / FILE).read_bytes())
    assert (settings.runner.pythonpath, settings.repair.suite) == ((".", "src"), ("tests",))
    assert settings.waivers.file == "tests/ci/waives.txt"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\ntestpaths =\n  src/shop/checks\n  gone\n"),
        ("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = ["src/*/checks"]\n'),
        ("setup.cfg", "[tool:pytest]\ntestpaths = ./src/shop/checks/\n"),
    ],
)
def test_init_follows_testpaths(repo, repair_bot, name, text):
    commit(repo, {name: text, "src/shop/checks/test_b.py": "", "examples/test_c.py": ""})
    repair_bot("init", "--repo", repo)
    assert parse_settings((repo / FILE).read_bytes()).repair.suite == ("src/shop/checks",)


def test_the_commented_lines_are_the_real_defaults(tmp_path, repair_bot):
    repair_bot("init", "--repo", make_repo(tmp_path, {}))
    text, lines = re.subn(r"(?m)^# (\w+ = .+)", r"\1", (tmp_path / FILE).read_text())
    assert lines > 20
    text = text.replace('pythonpath = ["."]', "").replace("update_expectations = true", "")
    assert parse_settings(text.encode()) == RepositorySettings()


def test_init_keeps_a_source_folder_of_plain_modules(tmp_path, repair_bot):
    repair_bot("init", "--repo", make_repo(tmp_path, {"src/cart.py": ""}))
    assert parse_settings((tmp_path / FILE).read_bytes()).runner.pythonpath == (".", "src")


def test_init_picks_the_preset_of_a_package(repo, repair_bot):
    commit(repo, {"tensorrt_llm/__init__.py": ""})
    repair_bot("init", "--repo", repo)
    assert parse_settings((repo / FILE).read_bytes()).preset == "tensorrt_llm"


def test_init_keeps_settings_that_exist(repo, repair_bot):
    (repo / FILE).write_text("# mine")
    ended = repair_bot("init", "--repo", repo)
    assert (ended.status, (repo / FILE).read_text()) == (2, "# mine")
    assert "--force" in ended.err


def findings(ended):
    return {one["check"]: (one["state"], one["text"]) for one in ended.json}


def test_doctor_passes_a_sound_machine_and_warns_of_uncommitted_settings(repo, repair_bot):
    repair_bot("init", "--repo", repo)
    ended = repair_bot("doctor", "--repo", repo, "--python", sys.executable, "--json")
    found = findings(ended)
    assert ended.status == 0
    assert {found[name][0] for name in ("git", "interpreter", "broker", "job store")} == {"ok"}
    assert found["repository"][0] == "warning"


@pytest.mark.full
def test_doctor_says_why_tests_cannot_be_collected(repo, repair_bot, monkeypatch):
    monkeypatch.setenv("SHOP_ADDRESS", "here")
    commit(repo, {"tests/test_a.py": "import os\nos.environ['SHOP_ADDRESS']\n"})
    ended = repair_bot("doctor", "--repo", repo, "--python", sys.executable, "--json")
    state, text = findings(ended)["tests"]
    assert (ended.status, state) == (1, "failed")
    assert "`tests/test_a.py`" in text
    assert "--env SHOP_ADDRESS" in text


def test_doctor_imports_torch_in_the_sandbox(repo, repair_bot, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    (packages / "torch.py").write_text("raise ImportError('libucc.so.1: cannot open it')")
    ended = repair_bot("doctor", "--repo", repo, "--python", venv / "bin/python", "--json")
    state, text = findings(ended)["interpreter"]
    assert state == "failed" and "libucc.so.1" in text


def test_doctor_names_every_fault_with_its_way_out(repo, repair_bot, monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_BROKER_URL", f"redis://:hunter2hunter2@127.0.0.1:{free_port()}")
    monkeypatch.setenv("REPAIR_BOT_DATABASE_URL", f"postgresql://a@127.0.0.1:{free_port()}/a")
    monkeypatch.setenv("REPAIR_BOT_FORGE_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("REPAIR_BOT_FORGE_REPOSITORIES", "o/r")
    for name in ("GH_TOKEN", "GITHUB_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    ended = repair_bot("doctor", "--repo", repo, "--python", "absent", "--json")
    failed = {name: text for name, (state, text) in findings(ended).items() if state == "failed"}
    assert (ended.status, set(failed)) == (1, {"interpreter", "broker", "job store", "forge"})
    assert "--python" in failed["interpreter"]
    assert "REPAIR_BOT_BROKER_URL" in failed["broker"]
    assert "REPAIR_BOT_TOKEN" in failed["forge"]
    assert "hunter2" not in ended.out


def test_doctor_goes_on_without_git(repo, repair_bot, monkeypatch):
    monkeypatch.setenv("PATH", str(repo))
    found = findings(repair_bot("doctor", "--repo", repo, "--json"))
    assert [found[name][0] for name in ("git", "interpreter", "broker")] == [
        *("failed", "skipped", "ok")
    ]


def test_init_writes_through_no_link(repo, repair_bot, tmp_path_factory):
    (outside := tmp_path_factory.mktemp("outside") / "notes").write_text("mine")
    (repo / FILE).symlink_to(outside)

    assert repair_bot("init", "--repo", repo, "--force").status == 0
    assert outside.read_text() == "mine"
