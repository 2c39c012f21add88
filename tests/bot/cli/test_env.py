import sys

import pytest

from tests.bot.waivers.example import WAIVES, files
from tests.repos import git, make_repo
from tests.workers.repair.test_flaky import assert_repeats, run_command

VALUE = "a-private-address-that-is-long-enough-to-be-shortened"
TESTS = """
    import os
    def test_it():
        address = os.environ.get("SHOP_ADDRESS")
        assert address is None or address == "elsewhere"
    def test_needs():
        assert os.environ.get("SHOP_ADDRESS").strip()
"""


@pytest.fixture
def fix(tmp_path, repair_bot):
    settings = {".repair-bot.toml": 'repair.fixers = ["moved-name"]'}
    repo = make_repo(tmp_path, files(TESTS, "test_a.py::test_it SKIP (bug 1)\n", **settings))
    return lambda *words: repair_bot("fix", "--repo", repo, "--python", sys.executable, *words)


def test_the_command_lifts_the_waiver_and_names_no_value(tmp_path, fix, monkeypatch):
    monkeypatch.setenv("SHOP_ADDRESS", VALUE)
    ended = fix("test_it", "--env", "SHOP_ADDRESS", "--json")
    command = ended.json["body"].partition("```sh\n")[2].partition("\n")[0]

    assert ended.json["outcome"] == "no_fix"
    assert VALUE[:10] not in ended.out + ended.err
    assert_repeats(command, tmp_path, SHOP_ADDRESS=VALUE)
    assert "SHOP_ADDRESS" in run_command(command, tmp_path).stderr
    assert git(tmp_path, "status", "--porcelain", WAIVES) == ""


@pytest.mark.full
def test_a_diagnosis_sets_the_values_that_were_typed(tmp_path, fix):
    body = fix("test_it", "--env", "SHOP_ADDRESS=it's here", "--json").json["body"]
    assert_repeats(body.partition("```sh\n")[2].partition("\n")[0], tmp_path)


@pytest.mark.full
def test_so_does_the_diagnosis_of_each_of_several_causes(tmp_path, repair_bot):
    tests = "import os\ndef test_a(): 1 / 0\ndef test_b(): assert not os.environ['SHOP']\n"
    repo = make_repo(tmp_path, {"test_a.py": tests})
    given = ("--repo", repo, "--python", sys.executable, "--env", "SHOP=open", "--json")
    assert repair_bot("fix", *given).json["body"].count("(export SHOP=open") == 2


def test_the_flag_is_printed_for_a_variable_of_the_shell(fix, monkeypatch):
    monkeypatch.setenv("SHOP_ADDRESS", VALUE)
    result = fix("test_needs", "--json").json

    assert result["outcome"] == "environment"
    assert "`--env SHOP_ADDRESS`" in result["summary"]
    assert result["body"].count("--env SHOP_ADDRESS") == 1


@pytest.mark.parametrize(
    ("entry", "way_out"),
    [("NOT_IN_THE_SHELL", "export it"), ("=x", "NAME=VALUE"), ("PYTHONPATH=a", "--pythonpath")],
)
def test_a_bad_variable_is_bad_input(fix, entry, way_out):
    ended = fix("test_it", "--env", entry)
    assert (ended.status, way_out in ended.err) == (2, True)


def test_a_job_stores_no_value(tmp_path, fix, repair_bot):
    ended = repair_bot("submit", "test_it", "--repo", tmp_path, "--env", f"SHOP_ADDRESS={VALUE}")
    assert (ended.status, VALUE in ended.err) == (2, False)
