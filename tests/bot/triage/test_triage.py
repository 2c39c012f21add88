"""A real nightly run, with 40 failures and five causes."""

import subprocess
import sys

import pytest

from bot.settings.service import load_settings
from bot.triage.digest import OpenWork, triage
from bot.triage.reports import read_run
from fixers.errors import BadInput
from tests.repos import make_repo
from workers.waivers.file import WaiverFile

FILES = {
    ".gitignore": "*.xml\n__pycache__\n.pytest_cache\n",
    "shop.py": """
        import subprocess, sys

        class Cart:
            def pack(self, n):
                raise ValueError(f"cannot pack {n} items at {hex(id(self))}")

        def price():
            return {}["eur"]

        def tax():
            return 1 / 0

        def store():
            raise OSError(28, "No space left on device")

        def in_a_child(name):
            subprocess.run([sys.executable, "-c", f"import shop; shop.{name}()"], check=True)

        def wrapped():
            try:
                price()
            except KeyError as error:
                raise RuntimeError("checkout failed") from error
    """,
    "tests/test_cart.py": """
        import time, pytest, shop

        @pytest.mark.parametrize("n", range(20))
        def test_pack(n):
            time.sleep(0 if n == 7 else 0.02)
            shop.Cart().pack(n)

        @pytest.mark.parametrize("n", range(4))
        def test_price(n):
            shop.price()

        class TestStore:
            @pytest.mark.parametrize("n", range(6))
            def test_store(self, n):
                shop.store()

        def test_fine():
            pass
    """,
    "tests/test_checkout.py": """
        import pytest, shop

        @pytest.mark.parametrize("name", ["price", "tax"])
        def test_child(name):
            shop.in_a_child(name)

        @pytest.mark.parametrize("n", range(4))
        def test_price(n):
            shop.wrapped()

        @pytest.mark.parametrize("n", range(4))
        def test_total(n):
            assert n == 9
    """,
    "tests/waives.txt": """
        test_checkout.py::test_total SKIP (https://bugs.example.com/bug/1)
        test_cart.py::test_pack[0] SKIP (https://bugs.example.com/bug/2)
        full:B200/test_cart.py::test_pack[1] SKIP (https://bugs.example.com/bug/3)
    """,
}
SIZES = {"ValueError": 20, "KeyError": 9, "OSError": 6, "AssertionError": 4, "ZeroDivisionError": 1}


@pytest.fixture(scope="module")
def nightly(tmp_path_factory):
    repo = make_repo(tmp_path_factory.mktemp("nightly"), FILES)
    for style in ("long", "short", "native"):
        options = [f"--tb={style}", f"--junitxml={style}.xml", "-ojunit_logging=all"]
        command = [sys.executable, "-m", "pytest", "--durations=0", "-vv", *options]
        log = subprocess.run(command, cwd=repo, capture_output=True).stdout
        (repo / f"{style}.log").write_bytes(log)
    return repo


def digest_of(*reports, **options):
    return triage([read_run(path.read_bytes(), path.name) for path in reports], **options)


def sizes(digest):
    return {group.cause.partition(":")[0]: len(group.tests) for group in digest.groups}


@pytest.mark.parametrize("form", ["xml", "log"])
@pytest.mark.parametrize("style", ["long", "short", "native"])
def test_failures_are_grouped_by_their_innermost_cause(nightly, style, form):
    digest = digest_of(nightly / f"{style}.{form}")
    assert (digest.failures, len(digest.groups), sizes(digest)) == (40, 5, SIZES)
    # A busy machine can hold up even the one test that does not sleep.
    cases = read_run((nightly / f"{style}.{form}").read_bytes(), form).failures
    seconds = {case.test: case.seconds for case in cases if case.test in digest.groups[0].tests}
    assert seconds[digest.groups[0].fastest] == min(seconds.values()) < max(seconds.values())
    assert digest.groups[0].place.endswith("shop.py:5")


def test_one_run_in_two_forms_counts_once(nightly):
    digest = digest_of(nightly / "long.xml", nightly / "short.log")
    assert (digest.failures, sizes(digest)) == (40, SIZES)


def test_a_cause_that_is_being_repaired_is_marked(nightly):
    signature = "ValueError in shop.py:Cart.pack: cannot pack 3 items at <address>"
    work = [
        OpenWork(where="https://h/o/r/pull/5", signature=signature),
        OpenWork(where="job 2", signature="KeyError in other.py:price: 'eur'"),
    ]
    digest = digest_of(nightly / "long.xml", open_work=work)
    assert [(len(g.tests), g.why) for g in digest.groups if g.state == "open"] == [
        (20, "https://h/o/r/pull/5")
    ]


def test_the_digest_marks_groups_and_its_lines_waive_the_rest(nightly, repair_bot):
    ended = repair_bot("triage", nightly, "--repo", nightly, "--gpu", "H100", "--bug", 9, "--json")
    states = {g["cause"].partition(":")[0]: g["state"] for g in ended.json["groups"]}
    assert (states["OSError"], states["AssertionError"]) == ("infrastructure", "waived")
    assert states["ValueError"] == states["KeyError"] == "new"
    pasted = ended.json["digest"].partition("```text\n")[2].partition("```")[0]
    waivers = WaiverFile("waives.txt", pasted.encode()).waivers
    assert len(waivers) == 19 + 9 + 1
    assert {(w.platform, w.reason) for w in waivers} == {("H100", "https://bugs.example.com/bug/9")}
    assert "test_cart.py::test_pack[1]" in [waiver.test for waiver in waivers]


def test_each_new_cause_is_queued_once(nightly, repair_bot):
    arguments = ("triage", nightly / "long.xml", "--repo", nightly, "--queue", "--json")
    first, second = repair_bot(*arguments).json, repair_bot(*arguments).json
    assert (len(first["jobs"]), second["jobs"]) == (3, [])
    assert [job["id"] for job in repair_bot("jobs", "--json").json] == first["jobs"]
    assert [group["state"] for group in second["groups"]].count("open") == 3


def test_a_queued_repair_gets_the_names_of_variables(nightly, repair_bot, monkeypatch):
    monkeypatch.setenv("SHOP_MODE", "strict")
    arguments = ("triage", nightly / "long.xml", "--repo", nightly, "--env", "SHOP_MODE")
    assert "--queue" in repair_bot(*arguments).err
    job = (
        load_settings()
        .open_store()
        .job(repair_bot(*arguments, "--queue", "--json").json["jobs"][0])
    )
    assert job.request["project"]["options"]["pass_env"] == ["SHOP_MODE"]


def test_summary_lines_alone_join_where_they_were_cut_and_not_where_they_say_nothing():
    log = b"""
FAILED a/test_a.py::test_a - TypeError: the worker must not override forward
FAILED a/test_a.py::test_longer_name - TypeError: the worker must not overr...
FAILED a/test_a.py::test_b - assert 1 == 2
FAILED a/test_a.py::test_c - assert 1 == 2
ERROR a/test_b.py - ModuleNotFoundError: No module named 'old'
ERROR a/test_c.py - ModuleNotFoundError: No module named 'old'
"""
    digest = triage([read_run(log, "log")])
    assert [len(group.tests) for group in digest.groups] == [2, 2, 1, 1]


def test_a_green_run_is_empty_but_a_file_with_no_results_is_refused():
    assert "0 failures" in triage([read_run(b"== 3 passed in 1s ==", "log")]).markdown()
    with pytest.raises(BadInput, match="holds no test results"):
        read_run(b"Dear all,", "note.txt")
