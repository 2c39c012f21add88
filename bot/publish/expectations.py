"""A pull request that changes what a test expects needs a person's word, or a setting."""

from bot.settings.repository import RepositorySettings
from fixers.node_ids import file_of
from workers.git import Repository
from workers.repair.report import Choice, Intent, Outcome, Report
from workers.snapshot import source_at
from workers.verify.checks import expectations
from workers.verify.context import StaticContext
from workers.verify.diff import Diff

NEEDS_CONSENT = (
    "The patch changes what a test expects, so its pull request needs `--intended`, "
    "or `update_expectations = true` under `[pull_request]` in `.repair-bot.toml`."
)


def changes_expectation(repository: Repository, report: Report) -> bool:
    """The changed files are read too, as a runner's report may leave it unsaid."""
    if (patch := report.patch) is None:
        return False
    if patch.changes_expectation:
        return True
    failing = set(map(file_of, report.tests))
    source = source_at(repository, patch.base).with_tests(
        lambda path: patch.is_test(path) or (path in failing and _is_a_test_module(path))
    )
    # The policy lets any other file lose only waivers.
    edited = {edit.path for edit in patch.edits}
    changes = tuple(change for change in patch.changes if change.path in edited)
    return any(expectations.check(StaticContext(Diff(source, changes))))


def lacks_consent(
    repository: Repository, report: Report, settings: RepositorySettings, intent: Intent | None
) -> bool:
    is_allowed = intent in ("intended", "loosen") or settings.pull_request.update_expectations
    return not is_allowed and changes_expectation(repository, report)


def as_choice(report: Report) -> Report:
    """The report with its patch held back, as a choice for a person to pick."""
    assert report.patch
    steps = report.patch.steps
    choice = Choice(
        intent="intended",
        title=steps[0].title if steps else "Update what the test expects",
        summary=" ".join(dict.fromkeys(step.fix for step in steps)),
        patch=report.patch,
        doubts=report.doubts,
    )
    held = {"outcome": Outcome.NO_FIX, "summary": NEEDS_CONSENT, "choices": (choice,)}
    return report.model_copy(update=held | {"patch": None, "doubts": (), "waivers": ()})


def _is_a_test_module(path: str) -> bool:
    """As opposed to a module of the product whose doctest fails."""
    name = path.rpartition("/")[2]
    return name.startswith("test_") or name.endswith("_test.py")
