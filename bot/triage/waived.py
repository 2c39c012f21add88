"""What a repository's waivers say of a CI run's failures."""

from bot.settings.repository import RepositorySettings
from bot.waivers.new_lines import LineWriter
from fixers.source import Source
from workers.retest.platforms import is_platform_of
from workers.waivers.ci_ids import stage_platform
from workers.waivers.file import NAME, WaiverFile
from workers.waivers.inventory import Inventory


class TriageWaivers:
    """With no `source`, nothing is waived. New lines cite `bug`, or else name the error."""

    def __init__(
        self,
        source: Source | None = None,
        settings: RepositorySettings | None = None,
        bug: str | None = None,
    ) -> None:
        settings = settings or RepositorySettings()
        self._inventory = Inventory(source or Source.of({}), settings.waivers, marks=False)
        self._file = self._inventory.file or WaiverFile(NAME, b"", source)
        self._writer = LineWriter(self._file)
        self._bug, self._bug_url = bug, settings.pull_request.bug_url

    def covers(self, test: str, gpu: str | None) -> bool:
        """A line with `-k` or `-m` does not count: only pytest knows what it covers."""
        return any(
            waiver.applies_to(gpu, is_platform_of) and not self._inventory.is_partial(waiver)
            for waiver in self._inventory.covering(self._from_root(test))
        )

    def line(self, test: str, gpu: str | None, error_type: str) -> str:
        cited = self._bug or "", self._reason(error_type)
        line = self._writer.line(self._from_root(test), gpu, *cited, stage_platform(test))
        return line or f"# No waiver line can name {test}"

    def _reason(self, error_type: str) -> str | None:
        """None leaves it to the file's own way of citing a bug."""
        if not self._bug:
            return f"fails with {error_type}"
        if "://" in self._bug:
            return self._bug
        return self._bug_url and self._bug_url.replace("{id}", self._bug)

    def _from_root(self, test: str) -> str:
        """CI often runs pytest in a test folder, and reports ids from there."""
        return self._file.roots.resolve(test) or test
