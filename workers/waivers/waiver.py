"""One waiver, whether it is a line of the waiver file or a mark in code."""

from collections.abc import Callable
from dataclasses import dataclass

CPU = "CPU"
"""The platform of a machine with no GPU."""
SameGpu = Callable[[str, str], bool]
"""Whether a platform, as a line writes it, stands for a GPU type."""


@dataclass(frozen=True, slots=True)
class Waiver:
    path: str
    line: int
    text: str
    """As it stands in the file, without the line end."""
    test: str
    """The id as written, with its options."""
    targets: tuple[str, ...]
    action: str
    """`SKIP`, `XFAIL` or `UNSTABLE`; or `TIMEOUT`, which switches nothing off."""
    args: tuple[str, ...] = ()
    platform: str | None = None
    reason: str | None = None
    bugs: tuple[str, ...] = ()
    minutes: float | None = None
    """The line's `TIMEOUT`."""

    @property
    def bug(self) -> str | None:
        return self.bugs[0] if self.bugs else None

    @property
    def switches_off(self) -> bool:
        return self.action != "TIMEOUT"

    def applies_to(self, gpu: str | None, same: SameGpu) -> bool:
        """Whether the waiver holds on a machine with this GPU type, or with none."""
        return self.platform is None or same(self.platform, gpu or CPU)
