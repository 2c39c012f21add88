"""What a ticket says, whatever form it came in."""

from fixers.frozen import Frozen
from fixers.problem import Remark


class Ticket(Frozen):
    id: str | None = None
    """The bug's id in its tracker, such as `6478697` or `CORE-772`."""
    url: str | None = None
    title: str = ""
    text: str = ""
    """Without colour codes and timestamps. Of a long log, the start and the end."""
    tests: tuple[str, ...] = ()
    """As written: node ids, bare functions, files or folders."""
    folder: str | None = None
    """Where the log ran pytest, if it says `cd` first."""
    error: str | None = None
    """An error that the ticket quotes: `Type: message`, or the type alone."""
    gpu: str | None = None
    commit: str | None = None
    """Where the failure was seen. The repair starts from the branch's newest commit."""
    branch: str | None = None
    """The branch that the fix is for."""
    remark: Remark | None = None
    """Of a ticket that names no test: its words, and the place that they point at."""
    warnings: tuple[str, ...] = ()
    """Where `tests` differs from pytest's own count."""
