"""Whole repairs by the built-in loop, with a scripted model."""

import pytest

from fixers.lab import Message
from fixers.proposal import Kind
from tests.bot import fees
from tests.bot.cli.test_fix import FILES as SHOP
from tests.repos import commit, make_repo
from tests.workers.repair.agents.stats import BAD, FILES, GOOD, answers, edit, repair_by
from tests.workers.repair.agents.test_replies import block
from workers.git import Repository
from workers.repair.offer import BY_A_MODEL, violations
from workers.repair.search import ranks

SUBMIT = ("submit", {})
HELPER = "def middle(values):\n    return sorted(values)[len(values) // 2]\n"


def test_it_looks_around_creates_a_file_and_gets_a_draft(repo, model_server, monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_WEBHOOK_SECRET", "swordfish-42")
    head = commit(repo, {"deploy.env": "PIN=swordfish-42\n"}, "Add the pin")
    steps = {
        "tests/": ("read", {"path": "."}),
        "1\tPIN=[redacted]": ("read", {"path": "deploy.env"}),
        "stats.py:1:def median": ("search", {"pattern": "def m(ed|ea)"}),
        "First commit": ("history", {"path": "stats.py", "line": 2}),
        "+PIN=[redacted]": ("history", {"commit": head}),
        "[90, 40, 70]": ("values", {"path": "stats.py", "line": 2}),
        "1 failed": ("run_tests", {}),
        "no such tool": ("shell", {}),
        "path: Missing": ("read", {}),
        "occurs 0 times": edit("mean", "median"),
        "No file can be made": ("write", {"path": "stats.py/inner.py", "text": ""}),
        "order.py is written": ("write", {"path": "order.py", "text": HELPER}),
        "stats.py is written": edit(
            FILES["stats.py"],
            "import order\n\n\ndef median(values):\n    return order.middle(values)\n",
        ),
        "2 passed": ("run_tests", {"tests": ["tests"]}),
        "The gate accepts it": ("verify", {}),
    }
    said = {"cause": "Nothing sorts.", "fix": "Sort.", "title": "Sort before taking the median"}
    model_server.script = [list(steps.values()), [("submit", said)]]

    report = repair_by(repo, model={"url": model_server.url}, description="Medians are off")

    for expected, answer in zip(steps, answers(model_server), strict=True):
        assert expected in answer
    assert all(part in model_server.asked[0]["messages"][1]["content"] for part in (BAD, "are off"))
    patch, (usage,) = report.patch, report.usage
    assert (patch.files, patch.fixers) == (["order.py", "stats.py"], ["model"])
    assert (report.verdict, BY_A_MODEL in report.doubts) == ("needs follow-up", True)
    assert patch.steps[0].root_cause == "The model says: Nothing sorts."
    assert violations(Repository(repo), patch) == []
    assert (usage.model, usage.tokens) == ("listed-model", 200)
    assert "PIN=[redacted]" in str(usage.transcript)
    assert "swordfish" not in report.model_dump_json() + str(model_server.asked)

    commit(repo, {"README": "Statistics\n"})
    assert repair_by(repo, patch=patch).patch.files == patch.files, "it moves to a newer base"


def test_a_server_without_tool_calls_gets_findings_back_as_text(repo, model_server):
    model_server.script = [
        lambda handler: handler.answer(400, "this model does not support tools"),
        "Sort it.",
        '<tool_call>{"name": "read", "arguments": {"path": "stats.py"}}</tool_call>',
        block("    return 0\n", GOOD, "stats.py"),
        block(BAD, "    return values[-1]\n", "stats.py"),
        "CAUSE: Nothing sorts.\n" + block("    return values[-1]\n", GOOD, "stats.py"),
    ]

    report = repair_by(repo, model={"url": model_server.url})

    assert report.patch.changes[0].content.decode().endswith(GOOD)
    assert "tools" not in model_server.asked[-1]
    reasons = ("no whole tool call", BAD, "Nothing is handed in", "test_sorted")
    for reason, answer in zip(reasons, answers(model_server), strict=True):
        assert reason in answer


@pytest.mark.parametrize(
    ("script", "options", "why"),
    [
        ([[("give_up", {"reason": "The spec is silent."})]], {}, "says: The spec is silent."),
        (["Hm.", "Hm."], {"rounds": 2}, "2 round(s) are spent"),
        ([[("read", {"path": "."})]] * 2, {"steps": 2}, "2 step(s) are spent"),
    ],
)
@pytest.mark.full
def test_it_ends_with_a_reason(repo, model_server, script, options, why):
    model_server.script = list(script)
    report = repair_by(repo, model={"url": model_server.url, **options})
    assert (report.outcome, len(model_server.asked)) == ("no_fix", len(script))
    assert why in report.summary


@pytest.mark.full
def test_an_undo_and_an_update_are_only_choices(tmp_path, model_server):
    repo = make_repo(tmp_path / "repo", fees.FILES)
    commit(repo, fees.RAISED)
    update = [edit("== 15", "== 17", "test_fees.py"), SUBMIT]
    model_server.script = [
        [edit("+ 7", "+ 5", "fees.py"), SUBMIT],
        [edit("+ 5", "+ 7", "fees.py"), *update],
    ]
    given = {"model": {"url": model_server.url, "rounds": 2}, "tests": (fees.TEST,)}

    report = repair_by(repo, **given)

    assert report.outcome == "no_fix"
    assert [(one.intent, one.is_stopgap, BY_A_MODEL in one.doubts) for one in report.choices] == [
        ("intended", False, True),
        ("unintended", True, True),
    ]
    model_server.script = [update]
    assert repair_by(repo, intent="intended", **given).patch.changes_expectation


@pytest.mark.full
@pytest.mark.parametrize(("drafts", "verdict"), [(True, "needs follow-up"), (False, "sufficient")])
def test_only_positive_evidence_and_a_setting_spare_the_draft(
    tmp_path, model_server, drafts, verdict
):
    files = {
        "stats.py": "def mean(values):\n    return sum(values) / len(values)\n",
        "report.py": "import stats\n\n\ndef line(values):\n    return str(stats.mean(values))\n",
        "test_other.py": "import stats\n\n\ndef test_other():\n    assert stats\n",
        "test_it.py": "import report\n\n\ndef test_it():\n    assert report.line([2]) == '2.0'\n",
    }
    repo = make_repo(tmp_path / "repo", files)
    commit(repo, {"stats.py": files["stats.py"].replace("mean", "average")})
    model_server.script = [[edit("mean", "average", "report.py"), SUBMIT]]
    options = {"draft_model_patches": drafts}
    report = repair_by(
        repo, model={"url": model_server.url}, options=options, tests=("test_it.py",)
    )
    assert (report.verdict, BY_A_MODEL in report.patch.steps[0].notes) == (verdict, True), (
        report.doubts
    )


@pytest.mark.full
def test_its_new_file_stacks_with_the_patch_for_another_cause(repo, model_server):
    commit(repo, SHOP)
    uses_it = "import order\n\n\ndef median(values):\n    return order.middle(values)\n"
    written = {"order.py": HELPER, "stats.py": uses_it}
    model_server.script = [
        [*(("write", {"path": p, "text": t}) for p, t in written.items()), SUBMIT]
    ]
    given = {"tests": (), "suite_from": ".", "options": {"fixers": ("moved-name", "model")}}

    patch = repair_by(repo, model={"url": model_server.url}, **given).patch

    assert (patch.fixers, patch.files) == (
        ["moved-name", "model"],
        ["order.py", "shop.py", "stats.py"],
    )
    assert violations(Repository(repo), patch) == []


def test_a_plug_in_still_asks_the_model_through_its_lab(repo, model_server, monkeypatch):
    replies = []

    class Asking:
        name, kind = "asking", Kind.MODEL

        def propose(self, problem, source, lab):
            question = [Message(role="user", content="Is ghp_" + "a" * 30 + " a token?")]
            replies.extend(lab.ask_model(question) for _ in range(2))
            return iter(())

    monkeypatch.setattr(ranks, "load_fixers", lambda *_: ([Asking()], []))
    model_server.script = ["Yes."]

    report = repair_by(repo, model={"url": model_server.url, "rounds": 1}, options={"fixers": ()})

    assert (replies, report.usage[0].tokens) == (["Yes.", None], 100)
    assert model_server.asked[0]["messages"][0]["content"] == "Is [redacted] a token?"
