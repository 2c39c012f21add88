"""The `tensorrt_llm` preset, on a replica of that project."""

import re
import sys

import pytest

from bot.commands.runs.waived import with_waivers
from bot.publish.offer import make_offer
from bot.settings.repository import FILE, parse_settings
from bot.setup.first_settings import findings, settings_text
from bot.texts.write_up import WriteUp
from bot.tickets.read import read_ticket
from bot.waivers.new_lines import LineWriter
from fixers.source import Source
from tests.bot.commands.talk import Talk
from tests.e2e.replica import ACCURACY, FILES, UNIT, WAIVES
from tests.repos import git, make_repo
from workers.git import Repository
from workers.host import Host
from workers.runner.options import MachineOptions
from workers.runner.runner import Runner
from workers.runner.trial import Project, RunRequest
from workers.trials.selection import locate
from workers.waivers.file import WaiverFile

PRESET = parse_settings(b"preset = 'tensorrt_llm'")
SOURCE = Source.of(dict.fromkeys(FILES, ""))
SCORE = f"tests/integration/defs/{ACCURACY}::test_score"
WRAPPER = "test_unittests.py::test_unittests_v2"
TITLE = r"\[(None|#\d+|https://nvbugs/\d+)\]\[[a-z]+\] \S.*"


def waiver_file(*lines, options=PRESET.waivers):
    return WaiverFile(WAIVES, "".join(f"{line}\n" for line in lines).encode(), SOURCE, options)


@pytest.mark.full
def test_from_a_ticket_to_a_repair_a_waiver_and_a_green_run(
    on_github, in_process, tmp_path, monkeypatch
):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/small").write_text("good")
    (tmp_path / "models/small_fp8").write_text("poor")
    monkeypatch.setenv("LLM_MODELS_ROOT", str(tmp_path / "models"))
    settings = settings_text(findings(SOURCE) | {"repair.fixers": ["moved-name", "api-drift"]})
    settings += "[runner.env]\nPYTEST_DISABLE_PLUGIN_AUTOLOAD = '1'\n"
    repo = on_github(FILES | {FILE: settings})
    service = in_process(repo)

    def merged(pull):
        assert re.fullmatch(TITLE, pull["title"])
        repo.merge(pull["number"])
        git(repo.path, "fetch", "origin")
        author = git(repo.path, "show", "-s", "--format=%an <%ae>", pull["head"]["sha"])
        assert re.search(r"@\S+\.\w+>", author)
        assert f"Signed-off-by: {author}" in git(repo.path, "show", "-s", pull["head"]["sha"])
        return git(repo.path, "show", f"origin/main:{WAIVES}").splitlines()

    entry = "unittest/_torch --ignore=unittest/_torch/multi_gpu"
    repo.open_issue("The cache fails", f"FAILED CPU-Generic-x86-1/{WRAPPER}[{entry}] - assert")
    service.poll()
    assert [(job.outcome, job.error) for job in service.jobs()] == [("fixed", None)]
    (repair,) = repo.pulls()
    assert "collections.abc" in repo.diff(repair["number"])
    assert not any("test_table" in line for line in merged(repair))

    talk = Talk(repo, service, {"NOTES.md": "Notes.\n"})
    assert talk.say("/bot run") == []
    ended = talk.say("/repair run --disable-fail-fast")[1]
    assert "with 1 failing test" in ended and "test_score[small_fp8]" in ended

    failing = f"{ACCURACY}::test_score[small_fp8]"
    talk.say(f"/repair waive CPU-Generic-x86-1/{failing} --bug 5000004")
    lines = merged(repo.pulls()[-1])
    assert lines[0] == f"full:CPU/{failing} SKIP (https://nvbugs/5000004)"
    assert lines == sorted(lines)

    talk.push({WAIVES: "".join(f"{line}\n" for line in lines)})
    assert "**SUCCESS**" in talk.say("/repair run")[1]
    assert "**FAILURE**" in talk.say(f"/repair run --only-qa-verify test {failing}")[1]


@pytest.mark.parametrize(
    ("line", "test"),
    [
        (f"FAILED A30-PyTorch-1/{ACCURACY}::test_score[small] - assert", f"{SCORE}[small]"),
        (f"DGX_H100-4_GPUs-PyTorch-Post-Merge-1/{ACCURACY}::test_score FAILED", SCORE),
        (f"FAILED unittest/A10-PyTorch-2/{UNIT}::test_table", f"tests/{UNIT}::test_table"),
        (
            '<testsuite><testcase classname="A30-PyTorch-1.accuracy.test_scores" name="test_score">'
            "<failure/></testcase></testsuite>",
            SCORE,
        ),
    ],
)
def test_an_id_is_found_behind_its_stage(line, test):
    (named,) = read_ticket(line.encode()).tests
    assert locate([named], SOURCE) == {named: [test]}
    assert waiver_file().roots.resolve(named) == test


def test_a_wrapper_in_a_list_or_a_command_stands_for_its_unit_tests():
    assert waiver_file().roots.resolve(f"A30-PyTorch-1/{WRAPPER}[{UNIT}]") == f"tests/{UNIT}"


@pytest.mark.parametrize(
    ("gpu", "seen", "platform"),
    [
        ("H100", "H100_PCIe", "H100_PCIe"),
        ("H100", None, "DGX_H100"),
        ("A100", None, "A100X"),
        ("A30", "DGX_H100", "A30"),
    ],
)
def test_a_platform_is_spelt_as_ci_does(gpu, seen, platform):
    file = waiver_file("full:H100/a.py SKIP", "full:H100/b.py SKIP", "full:DGX_H100/c.py SKIP")
    assert (
        LineWriter(file).line(SCORE, gpu, "1", None, seen).startswith(f"full:{platform}/accuracy/")
    )


@pytest.mark.parametrize(("old", "new"), [("abd", "abcd"), ("adb", "adbc"), ("d", "dc")])
def test_without_the_preset_only_a_file_in_order_is_kept_so(old, new):
    file = waiver_file(*(f"{name}.py SKIP" for name in old), options=None)
    assert file.extended(["c.py SKIP"]).decode().replace(".py SKIP\n", "") == new


@pytest.mark.parametrize(
    ("line", "gpu", "is_waived"),
    [
        (f"full:CPU/{UNIT}", None, True),
        (f"full:CPU/{UNIT}", "H100", False),
        (f"full:sm90/{UNIT}", "H100", True),
        ('unittest/_torch -k "table"', None, True),
        ('unittest/_torch -k "blocks"', None, False),
        ("unittest", None, False),
    ],
)
def test_a_stage_takes_the_waivers_of_its_platform_and_its_very_entry(line, gpu, is_waived):
    asked = {"tests": ("tests/unittest/_torch",), "args": ("-k", "table")}
    request = RunRequest(project=Project(repo="r", gpu=gpu), commit="c", **asked)
    assert (with_waivers(request, waiver_file(f"{line} SKIP")) != request) == is_waived


@pytest.mark.parametrize("origin", ["precompiled", "checkout"])
def test_bindings_are_not_built_where_there_are_some(tmp_path, monkeypatch, origin):
    repo = make_repo(tmp_path / "checkout", FILES)
    package = tmp_path / origin / "tensorrt_llm"
    package.mkdir(parents=True, exist_ok=True)
    (package / "bindings.py").write_text(f"ORIGIN = {origin!r}")
    (package / "bindings.other.so").touch()
    if origin == "precompiled":
        monkeypatch.setenv("TRTLLM_PRECOMPILED_LOCATION", str(package.parent))
    project = Project(repo=str(repo), python=sys.executable, options=PRESET.runner)
    with Runner(project, Host(MachineOptions(cache=tmp_path / "cache", gpus=()))) as runner:
        code = "import tensorrt_llm; result = tensorrt_llm.bindings.ORIGIN"
        assert runner.evaluate("HEAD", (), code).value == origin


def test_older_settings_keep_their_prefix_and_their_own_setup():
    settings = parse_settings(b"preset = 'tensorrt_llm'\nrunner.setup = 'make'")
    assert (settings.commands.prefix, settings.runner.prefer_built) == ("/bot", False)


def test_wip_follows_the_brackets_where_github_has_no_drafts(on_github):
    repo = on_github({"a.txt": "a"})
    repo.allows_drafts, head = False, repo.push({"a.txt": "b"}, branch="topic")
    text = WriteUp(title="[None][fix] Mend [a]", body="", commit_message="Mend")
    tree = git(repo.path, "rev-parse", f"{head}^{{tree}}")
    offer = make_offer(Repository(repo.path), PRESET, head, tree, text, branch="topic")
    forge = repo.account().forge(repo.name)
    pull = forge.create_pull("topic", "main", offer.title, "", True, offer.wip_at)
    assert pull.title == "[None][fix] WIP: Mend [a]"
