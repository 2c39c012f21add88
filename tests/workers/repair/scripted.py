"""A fixer that proposes what a test tells it to, so that the engine can be tested by itself."""

from dataclasses import dataclass, field

from fixers.proposal import REQUIRED, Kind, Proposal
from tests.repos import project
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.repair.search import ranks as search_ranks
from workers.trials.options import RepairOptions


def swap(path, old, new, role=REQUIRED):
    return path, old, new, role


@dataclass
class Scripted:
    """Each offer is a list of swaps, and perhaps a dict of the proposal's other fields."""

    offers: list
    kind: Kind = Kind.PATTERN
    name: str = "scripted"
    problems: list = field(default_factory=list)

    def propose(self, problem, source, lab):
        self.problems.append(problem)
        for offer in self.offers:
            swaps = [item for item in offer if isinstance(item, tuple)]
            fields = next((item for item in offer if isinstance(item, dict)), {})
            if all(old in source[path].text for path, old, _, _ in swaps):
                yield Proposal(
                    fixer=self.name,
                    title=f"Write {swaps[0][2].strip()}",
                    root_cause="A test says so.",
                    fix="Do as it says.",
                    edits=tuple(_edit(source[path], *rest) for path, *rest in swaps),
                    **fields,
                )


def _edit(file, old, new, role):
    start = file.text.index(old)
    return file.edit(start, start + len(old), new, role)


def repair_with(monkeypatch, repo, *fixers, options=None, on=None, host=None, **fields):
    """Repair `repo` with these fixers in place of the installed ones."""
    monkeypatch.setattr(search_ranks, "load_fixers", lambda goal, harness: (list(fixers), []))
    options = RepairOptions(**{"max_repeats": 3, **(options or {})})
    return repair(RepairRequest(project=on or project(repo), options=options, **fields), host)


def reasons(report):
    return " ".join(rejection.why for rejection in report.rejected)


def check(report, name):
    return next(check for check in report.checks if check.name == name)


def patched(report, path):
    return next(change.content for change in report.patch.changes if change.path == path)
