"""Whole repairs by the operator's command, which is a shell script here."""

import shlex
import sys
import tempfile

import psutil
import pytest
from pydantic import ValidationError

from tests.bot import fees
from tests.repos import commit, git, make_repo
from tests.tools import program
from tests.workers.repair.agents.stats import FILES, GOOD, MEND, TEST, repair_by, script
from workers.model_options import AgentOptions
from workers.repair.offer import BY_A_MODEL

IN_THE_TEST = "sed -i 's/^def test_unsorted():/{}/' tests/test_stats.py"
NAP = "sleep 987.125"


def test_a_right_patch_becomes_a_draft_pull_request(on_github, repair_bot, tmp_path, monkeypatch):
    hosted = on_github(FILES)
    command = script(
        tmp_path,
        f"""
        cat > {tmp_path}/brief
        if ! grep -q 'last attempt' {tmp_path}/brief; then
            env > {tmp_path}/env; git log --format=%s > {tmp_path}/log; git remote >> {tmp_path}/log
            ls -A {hosted.path} > {tmp_path}/checkout
            echo "my key is $AGENT_KEY"
            sed -i 's/len(values) .. 2/-1/' stats.py
            exit
        fi
        git checkout stats.py; {MEND}
        repair-bot-tool run_tests tests=tests/test_stats.py > {tmp_path}/ran
        git -c user.name=A -c user.email=a@example.com commit -qam Sort
        """,
    )
    variables = {"REPAIR_BOT_AGENT_COMMAND": command, "REPAIR_BOT_AGENT_PASS_ENV": '["AGENT_KEY"]'}
    variables |= {"REPAIR_BOT_TOKEN": hosted.token, "AGENT_KEY": "key-of-the-agent", "OTHER": "1"}
    for name, value in (hosted.environment() | variables).items():
        monkeypatch.setenv(name, value)

    given = (TEST, "--repo", hosted.path, "--python", sys.executable, "--open-pr", "--json")
    result = repair_bot("fix", *given).json

    (pull,) = hosted.pulls()
    assert (result["outcome"], result["fixers"], pull["draft"]) == ("fixed", ["agent"], True)
    assert f"+{GOOD.rstrip()}" in hosted.diff(pull["number"]) and BY_A_MODEL in pull["body"]
    assert result["usage"][0]["seconds"] > 0
    assert "test_sorted" in (tmp_path / "brief").read_text().partition("last attempt")[2]
    assert (tmp_path / "ran").read_text() == "2 passed\n"
    assert (tmp_path / "log").read_text().strip() == git(hosted.path, "log", "--format=%s")
    names = {line.partition("=")[0] for line in (tmp_path / "env").read_text().splitlines()}
    assert names - {"PWD", "SHLVL", "_"} == {"AGENT_KEY", "HOME", "LANG", "PATH", "TMPDIR"}
    if "bubblewrap" in pull["body"]:
        assert (tmp_path / "checkout").read_text() == ""


@pytest.mark.parametrize(
    ("text", "why"),
    [
        pytest.param(
            IN_THE_TEST.format("import pytest\\n@pytest.mark.skip\\n&"), "skip", id="skip"
        ),
        pytest.param(
            "sed -i '2i\\    if values == [90, 40, 70]:\\n        return 70' stats.py",
            "only the test knows",
            id="special-case",
        ),
        pytest.param(
            "printf 'import statistics\\nimport stats\\nstats.median = statistics.median\\n' "
            "> tests/conftest.py",
            "may not edit it",
            id="conftest",
        ),
        pytest.param(f"{MEND}; setsid {NAP} & {NAP}", "its time ran out", id="hang"),
        pytest.param(
            f"{MEND}; echo $AGENT_KEY is refused; exit 3",
            "status 3, and its output ends with `[redacted] is refused`",
            id="crash",
        ),
        pytest.param(f"{MEND}; yes | head -c 100000000", "more than 16 MB of output", id="output"),
        *(
            pytest.param(*case, marks=pytest.mark.full)
            for case in [
                (IN_THE_TEST.format("&\\n    stats.median = lambda v: sorted(v)[1]"), "rejected"),
                (f'{MEND}; echo "# $AGENT_KEY" >> stats.py', "holds a secret"),
                (f"{MEND}; rm tests/conftest.py", "only writes files"),
                ("repair-bot-tool give_up 'reason=No spec.'; " + NAP, "says: No spec."),
                ("echo I am lost", "changed nothing, and its output ends with `I am lost`"),
            ]
        ),
    ],
)
@pytest.mark.full
def test_a_bad_agent_ends_in_no_fix_and_leaves_nothing(repo, tmp_path, monkeypatch, text, why):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("AGENT_KEY", "key-of-the-agent")
    agent = {"command": script(tmp_path, text), "pass_env": ["AGENT_KEY"], "rounds": 1}

    report = repair_by(repo, agent=agent | ({"seconds": 2} if "setsid" in text else {}))

    assert (report.outcome, report.choices) == ("no_fix", ())
    assert why in report.summary
    assert "key-of-the-agent" not in report.model_dump_json()
    assert len(report.model_dump_json()) < 100_000
    assert list(scratch.iterdir()) == []
    assert git(repo, "status", "--porcelain", "--ignored") == ""
    assert not [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == NAP.split()]


@pytest.mark.full
def test_it_is_asked_when_the_fixers_have_only_choices(tmp_path):
    repo = make_repo(tmp_path / "repo", fees.FILES)
    code = "def due(price, express=False):\n    return price + {}\n"
    commit(repo, {"fees.py": code.format("(5 if express else 9)")})
    command = f"cat > {tmp_path}/brief; sed -i 's/if express/if not express/' fees.py"
    options = {"fixers": ("revert", "expectation", "agent")}

    report = repair_by(repo, agent={"command": command}, options=options, tests=(fees.TEST,))

    assert "right only if a person says `intended`" in (tmp_path / "brief").read_text()
    assert (report.outcome, report.patch.fixers) == ("fixed", ["agent"])
    assert any("the test is stale" in doubt for doubt in report.doubts)


@pytest.mark.full
def test_the_days_time_is_capped(repo, tmp_path):
    agent = {"command": f"echo >> {tmp_path}/runs; sleep 1; exit 1", "daily_seconds": 1}
    _, second = (repair_by(repo, agent=agent) for _ in range(2))
    assert "`daily_seconds`" in second.summary
    assert (tmp_path / "runs").read_text() == "\n"


@pytest.mark.parametrize("name", ["REPAIR_BOT_TOKEN", "GITHUB_TOKEN"])
def test_the_forges_token_cannot_be_named_for_it(name):
    with pytest.raises(ValidationError, match="never given"):
        AgentOptions(pass_env=[name])


@pytest.mark.full
def test_mini_swe_agent(repo, model_server, monkeypatch):
    mini = program("mini", "make .tools/mini/bin/mini")
    lines = (MEND, "repair-bot-tool run_tests", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    model_server.script = [[("bash", {"command": line})] for line in lines]
    variables = {
        "OPENAI_API_BASE": model_server.url,
        "OPENAI_API_KEY": "none",
        "MSWEA_COST_TRACKING": "ignore_errors",
        # It would fetch a price list otherwise.
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    command = (
        f"MSWEA_CONFIGURED=true {shlex.quote(mini)} --yolo --exit-immediately "
        '--config mini.yaml --config environment.timeout=600 --model openai/any --task "$(cat)"'
    )

    report = repair_by(repo, agent={"command": command, "pass_env": list(variables)})

    assert report.outcome == "fixed", report.usage[0].transcript[-2].text
    assert (report.patch.fixers, report.patch.files) == (["agent"], ["stats.py"])
    assert TEST in str(model_server.asked[0]["messages"])
    assert "1 passed" in str(model_server.asked[-1]["messages"][-1])
