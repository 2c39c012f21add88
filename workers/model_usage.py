"""What a model or an agent has used and said: in one repair, and in one day."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from fixers.frozen import Frozen

_LONGEST_TRANSCRIPT = 400_000


class Turn(Frozen):
    """One entry of a transcript, with secrets redacted."""

    speaker: str
    """`repair-bot`, `model`, `agent`, or a tool's name."""
    text: str


class Usage(Frozen):
    fixer: str
    """`model` or `agent`."""
    model: str | None = None
    tokens: int | None = None
    """None for an agent, which does not say."""
    seconds: float = 0
    transcript: tuple[Turn, ...] = ()

    @property
    def sentence(self) -> str:
        who = f"Model `{self.model}`" if self.model else f"The {self.fixer}"
        tokens = f"{self.tokens:,} tokens and " if self.tokens else ""
        return f"{who} used {tokens}{self.seconds:.0f} s."


@dataclass
class Meter:
    """Counts for one repair, and adds to the day's count in a file that processes share."""

    fixer: str
    folder: Path
    model: str | None = None
    tokens: int = 0
    seconds: float = 0
    transcript: list[Turn] = field(default_factory=list)

    def add(self, tokens: int = 0, seconds: float = 0) -> tuple[int, float]:
        """Returns the tokens and seconds of the day, by UTC."""
        self.tokens += tokens
        self.seconds += seconds
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        file = self.folder / f"{self.fixer}-{datetime.now(UTC):%Y-%m-%d}.json"
        with FileLock(self.folder / "lock"):
            day = json.loads(file.read_text()) if file.exists() else {"tokens": 0, "seconds": 0}
            day = {"tokens": day["tokens"] + tokens, "seconds": day["seconds"] + seconds}
            (new := self.folder / "new").write_text(json.dumps(day))
            new.replace(file)
        return day["tokens"], day["seconds"]

    def record(self, speaker: str, text: str) -> None:
        room = _LONGEST_TRANSCRIPT - sum(len(turn.text) for turn in self.transcript)
        if room > 0 and text.strip():
            # A job store takes neither NUL nor half of a surrogate pair.
            text = text[:room].replace("\0", "").encode(errors="replace").decode()
            self.transcript.append(Turn(speaker=speaker, text=text))

    @property
    def usage(self) -> Usage:
        return Usage(
            fixer=self.fixer,
            model=self.model,
            tokens=self.tokens if self.fixer == "model" else None,
            seconds=round(self.seconds, 2),
            transcript=tuple(self.transcript),
        )
