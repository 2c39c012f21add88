"""A tiny library that lacks some logic, and the ways to have a model or an agent mend it."""

import os
from pathlib import Path
from textwrap import dedent

from tests.repos import project
from workers.host import Host
from workers.model_options import AgentOptions, ModelOptions
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions

BAD = "    return values[len(values) // 2]\n"
GOOD = "    return sorted(values)[len(values) // 2]\n"
TEST = "tests/test_stats.py::test_unsorted"
FILES = {
    ".repair-bot.toml": """
        [runner]
        env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }

        [repair]
        max_repeats = 3
        fixers = ["agent", "model"]
    """,
    "stats.py": f"def median(values):\n{BAD}",
    "tests/conftest.py": "",
    "tests/test_stats.py": """
        import stats


        def test_unsorted():
            assert stats.median([90, 40, 70]) == 70


        def test_sorted():
            assert stats.median([4, 7, 9]) == 7
    """,
}
MEND = "sed -i 's/return values/return sorted(values)/' stats.py"


def edit(old, new, path="stats.py"):
    return "edit", {"path": path, "old": old, "new": new}


def script(folder, text):
    """The command of an agent that is a shell script."""
    (folder / "agent.sh").write_text(dedent(text))
    return f"sh {folder / 'agent.sh'}"


def repair_by(repo, *, model=None, agent=None, options=None, **fields):
    options = {"fixers": ("agent", "model"), "max_repeats": 3, **(options or {})}
    request = {"tests": (TEST,), "options": RepairOptions(**options), **fields}
    host = Host(
        model=ModelOptions(**model or {}),
        agent=AgentOptions(**agent or {}),
        home=Path(os.environ["REPAIR_BOT_HOME"]),
    )
    return repair(RepairRequest(project=project(repo), **request), host)


def answers(server):
    """What the model was told after its first question."""
    later = server.asked[-1]["messages"][2:]
    return [message["content"] for message in later if message["role"] != "assistant"]
