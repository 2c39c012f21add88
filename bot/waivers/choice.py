"""Selects waivers by bug, test and platform."""

from fixers.frozen import Frozen
from workers.waivers.bugs import bug_id
from workers.waivers.inventory import Inventory
from workers.waivers.marks import LeftMark
from workers.waivers.waiver import Waiver


class WaiverFilter(Frozen):
    """With nothing set, every waiver."""

    bugs: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    """Parts of test ids, as a waiver writes them; or whole ids from the repository's root."""
    platform: str | None = None

    def left_marks(self, inventory: Inventory) -> list[LeftMark]:
        """Marks that are no waivers have no platform, and may cite no bug."""
        if self.bugs or self.platform:
            return []
        return [m for m in inventory.left if not self.tests or any(t in m.test for t in self.tests)]

    def takes(self, waiver: Waiver) -> bool:
        if self.bugs and not any(bug_id(bug) in waiver.bugs for bug in self.bugs):
            return False
        if self.tests and not any(_names(test, waiver) for test in self.tests):
            return False
        return self.platform is None or _is_limited_to(waiver, self.platform)


def _names(test: str, waiver: Waiver) -> bool:
    return test in waiver.test or test.endswith(f"/{waiver.test}")


def _is_limited_to(waiver: Waiver, platform: str) -> bool:
    from workers.retest.platforms import is_platform_of

    return waiver.platform is not None and waiver.applies_to(platform, is_platform_of)
