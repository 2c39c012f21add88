"""Looks among the open pull requests for one that already makes a change."""

from bot.forge.mirror import Mirror
from bot.forge.records import Pull
from bot.publish.change import ChangeSet


class Rivals:
    """The first look may be slow, and needs no lock. A later one reads only what is new."""

    def __init__(self, mirror: Mirror, base: str, change: ChangeSet) -> None:
        self.base, self.change = base, change
        self.open_pulls: list[Pull] = []
        self._mirror = mirror
        self._found: Pull | None = None

    def look(self) -> Pull | None:
        """The oldest that makes the change."""
        newest = max((pull.number for pull in self.open_pulls), default=0)
        fresh = self._mirror.forge.open_pulls(after=newest)
        self.open_pulls += fresh
        if not self._found:
            pulls = {pull.number: pull for pull in fresh if pull.base == self.base}
            heads = self._mirror.pull_heads(pulls)
            near = self.change.touched_by(heads.values())
            same = (
                n for n in sorted(heads) if heads[n] in near and self.change.is_made_by(heads[n])
            )
            self._found = next((pulls[number] for number in same), None)
        return self._found
