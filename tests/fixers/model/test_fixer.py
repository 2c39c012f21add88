"""The whole repair, with a scripted model."""

from tests.fixers.model.test_replies import block
from tests.repos import commit, make_repo, project
from workers.host import Host
from workers.model_options import ModelOptions
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions

GOOD = "    return sorted(values)[len(values) // 2]\n"
BAD = "    return values[len(values) // 2]\n"
TESTS = """
    from stats import median

    def test_unsorted():
        assert median([9, 4, 7]) == 7

    def test_sorted():
        assert median([4, 7, 9]) == 7
"""


def repair_with(tmp_path, **options):
    files = {"stats.py": f"def median(values):\n{GOOD}", "tests/test_stats.py": TESTS}
    repo = make_repo(tmp_path / "repo", files)
    commit(repo, {"stats.py": f"def median(values):\n{BAD}", "deploy.env": "PIN=private-pin\n"})
    request = RepairRequest(
        project=project(repo),
        tests=("tests/test_stats.py::test_unsorted",),
        intent="unintended",
        options=RepairOptions(fixers=("model",)),
    )
    return repair(request, Host(model=ModelOptions(**options)))


def test_rejections_go_back_until_a_patch_passes(tmp_path, model_server):
    model_server.script = [
        "Sort it.",
        block("    assert median([9, 4, 7]) == 7\n", "    pass\n", "tests/test_stats.py"),
        block(BAD, "    return 7\n", "stats.py"),
        block(BAD, "    return values[-1]\n", "stats.py"),
        "CAUSE: The values are not sorted.\nFIX: Sort them.\n" + block(BAD, GOOD, "stats.py"),
    ]

    report = repair_with(tmp_path, url=model_server.url, rounds=5)

    assert (report.outcome, report.verdict) == ("fixed", "needs follow-up")
    assert report.patch.changes[0].content.decode().endswith(GOOD)
    assert "A language model wrote this patch." in report.doubts
    assert report.patch.steps[0].root_cause == "The model says: The values are not sorted."
    _, question, *turns = (m["content"] for m in model_server.asked[-1]["messages"])
    assert all(part in question for part in ("AssertionError", BAD, f"-{GOOD}"))
    assert "private-pin" not in question
    reasons = ("no whole SEARCH", "must be one of: stats.py", "only the test knows", "test_sorted")
    for reason, feedback in zip(reasons, turns[1::2], strict=True):
        assert reason in feedback


def test_the_rounds_end(tmp_path, model_server):
    report = repair_with(tmp_path, url=model_server.url, rounds=2)

    assert report.outcome == "no_fix"
    assert len(model_server.asked) == 2
    assert "2 round(s) are spent" in report.rejected[-1].why
