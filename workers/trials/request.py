"""What a repair and the gate are both told: the project, the base commit and the tests."""

from fixers.frozen import Frozen
from fixers.waivers.options import WaiverOptions
from workers.git import Change
from workers.runner.trial import Project
from workers.trials.options import RepairOptions


class BaseRequest(Frozen):
    project: Project
    commit: str = "HEAD"
    uncommitted: tuple[Change, ...] = ()
    """A working tree's changes. The base is then a commit of them, on top of `commit`."""
    tests: tuple[str, ...] = ()
    """As people name them: node ids, bare functions, paths from a test folder."""
    error: str | None = None
    """The ticket's error line, such as `TypeError: must not override`."""
    bug: str | None = None
    """The ticket's bug id. Its waiver lines name the tests, if `tests` does not."""
    other_bugs: tuple[str, ...] = ()
    """Those of tickets with the same cause. Their waiver lines are retested too."""
    options: RepairOptions = RepairOptions()
    waivers: WaiverOptions = WaiverOptions()
