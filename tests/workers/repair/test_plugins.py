from importlib.metadata import EntryPoint

import pytest

from fixers.registry import GROUP
from tests.repos import make_repo, project
from tests.workers.repair.scripted import check
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.repair.search import loading as roster
from workers.trials.options import RepairOptions

PLUGINS = """
import os, time
from fixers.proposal import OPTIONAL, REQUIRED, Kind, Proposal

class Base:
    kind = Kind.PATTERN

class Crashes(Base):
    def propose(self, problem, source, lab):
        os._exit(3)

class Hangs(Base):
    def propose(self, problem, source, lab):
        time.sleep(999)

class Works(Base):
    def propose(self, problem, source, lab):
        print("noise")
        assert "REPAIR_BOT_API_TOKEN" not in os.environ
        edits = (source["counter.py"].replace_lines(1, 1, "STEPS = 2\\n"),)
        assert lab.evaluate("import counter; result = counter.STEPS", edits=edits).value == 2
        assert [found.passed for found in lab.trials([(), edits])] == [False, True]
        yield Proposal(fixer="", title="Count two", root_cause="One.", fix="Two.", edits=edits)
"""


@pytest.mark.full
def test_a_plugin_that_crashes_or_hangs_costs_only_its_own_proposals(tmp_path, monkeypatch):
    (tmp_path / "plugins.py").write_text(PLUGINS)
    names = ("Absent", "Crashes", "Hangs", "Works")
    entries = [EntryPoint(name, f"plugins:{name}", GROUP) for name in names]
    monkeypatch.setattr(roster, "installed", lambda: entries)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("REPAIR_BOT_API_TOKEN", "for-the-worker-alone")
    test = "import counter\ndef test_it():\n    assert counter.STEPS == 2\n"
    repo = make_repo(tmp_path / "repo", {"counter.py": "STEPS = 1\n", "test_it.py": test})

    options = RepairOptions(budget=60, max_repeats=3)
    report = repair(RepairRequest(project=project(repo), tests=("test_it",), options=options))

    assert report.patch.fixers == ["Works"], report.rejected
    assert check(report, "cured").passed
    expected = ("could not be loaded", "process ended", "no answer")
    for rejection, why in zip(report.rejected, expected, strict=True):
        assert why in rejection.why
