"""A candidate patch: the steps so far, as edits to the base commit."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from fixers.proposal import OPTIONAL, REQUIRED, Edit, Kind, Proposal, Role
from fixers.source import Source, SourceFile
from workers.git import Change, changes_of


class StepEdit(NamedTuple):
    edit: Edit
    steps: frozenset[int]
    """The steps that wrote it: several, where one edited another's text."""


class _Placed(NamedTuple):
    """A part, or a new edit, by its place in the patched text."""

    start: int
    end: int
    part: StepEdit
    is_new: bool


@dataclass(frozen=True)
class Candidate:
    base: Source
    parts: tuple[StepEdit, ...] = ()
    steps: tuple[Proposal, ...] = ()

    @classmethod
    def of(cls, base: Source, edits: Iterable[Edit], steps: tuple[Proposal, ...]) -> "Candidate":
        """From a finished patch, whose edits no longer tell which step wrote them."""
        every_step = frozenset(range(len(steps)))
        return cls(base, tuple(StepEdit(edit, every_step) for edit in edits), steps)

    @property
    def required(self) -> list[StepEdit]:
        return [part for part in self.parts if part.edit.is_required]

    @property
    def edits(self) -> tuple[Edit, ...]:
        return tuple(part.edit for part in self.parts)

    @property
    def paths(self) -> list[str]:
        return sorted({edit.path for edit in self.edits})

    @property
    def kinds(self) -> set[Kind]:
        return {step.kind for step in self.steps}

    @cached_property
    def source(self) -> Source:
        return self.base.after(self.edits)

    @cached_property
    def changes(self) -> tuple[Change, ...]:
        return changes_of(self.base.patched(self.edits))

    @property
    def diff(self) -> str:
        return "".join(
            line
            for path in self.paths
            for line in difflib.unified_diff(
                self.base.or_empty(path).lines, self.source[path].lines, f"a/{path}", f"b/{path}"
            )
        )

    def then(self, step: Proposal) -> "Candidate":
        """Add a step, whose edits are relative to `source`."""
        edited = self.edited(step.edits, frozenset({len(self.steps)}))
        return replace(edited, steps=(*self.steps, step))

    def edited(self, edits: Sequence[Edit], steps: frozenset[int] = frozenset()) -> "Candidate":
        """Add edits that are relative to `source`. Raises `ValueError` if they do not fit it."""
        edits = list(dict.fromkeys(edits))
        if unknown := [edit.path for edit in edits if edit.path not in self.base]:
            raise ValueError(f"{unknown[0]} is not a file of the repository")
        self.source.patched(edits)
        parts: list[StepEdit] = []
        for path in sorted({*self.paths, *(edit.path for edit in edits)}):
            new = [
                _Placed(e.start, e.end, StepEdit(e, steps), True) for e in edits if e.path == path
            ]
            parts += self._merged(path, [*self._placed(path), *new])
        return replace(self, parts=tuple(parts))

    def without(self, dropped: Iterable[StepEdit]) -> "Candidate":
        gone = set(dropped)
        return replace(self, parts=tuple(part for part in self.parts if part not in gone))

    def with_optional(self, edits: Iterable[StepEdit]) -> "Candidate":
        """The same text, with these edits no longer required."""
        chosen = set(edits)
        parts = (
            p._replace(edit=p.edit.model_copy(update={"role": OPTIONAL})) if p in chosen else p
            for p in self.parts
        )
        return replace(self, parts=tuple(parts))

    def lines(self, part: StepEdit) -> range:
        """The lines of `source` that hold a part; for a deletion, the line where it was."""
        file = self.source[part.edit.path]
        start, end = next(p[:2] for p in self._placed(part.edit.path) if p.part == part)
        text = part.edit.text
        # Line ends and indentation at the edges belong to the neighbouring lines.
        if text.strip():
            start += len(text) - len(text.lstrip())
            end -= len(text) - len(text.rstrip())
        return file.lines_of(start, end)

    def base_line(self, path: str, line: int) -> int:
        """The line of the base that a line of `source` comes from, or stands in for."""
        if path not in self.paths:
            return line
        offset, shift = self.source[path].offset(line), 0
        for placed in self._placed(path):
            if offset < placed.end:
                return self.base[path].line_of(min(offset - shift, placed.part.edit.start))
            shift = placed.end - placed.part.edit.end
        return self.base[path].line_of(offset - shift)

    def _placed(self, path: str) -> Iterator[_Placed]:
        shift = 0
        for part in self.parts:
            if (edit := part.edit).path == path:
                start = edit.start + shift
                yield _Placed(start, start + len(edit.text), part, False)
                shift += len(edit.text) - (edit.end - edit.start)

    def _merged(self, path: str, placed: list[_Placed]) -> Iterator[StepEdit]:
        text, shift = self.source[path].text, 0
        for group in _touching(placed):
            start, end = group[0].start, max(item.end for item in group)
            base_start, body = start - shift, text[start:end]
            for item in reversed(group):
                edit = item.part.edit
                if item.is_new:
                    body = body[: item.start - start] + edit.text + body[item.end - start :]
                else:
                    shift += len(edit.text) - (edit.end - edit.start)
            if body != self.base[path].text[base_start : end - shift]:
                role: Role = (
                    REQUIRED if any(item.part.edit.is_required for item in group) else OPTIONAL
                )
                yield StepEdit(
                    self.base[path].edit(base_start, end - shift, body, role),
                    frozenset().union(*(item.part.steps for item in group)),
                )


def edits_between(base: Source, new: SourceFile) -> list[Edit]:
    """The edits that turn a file of `base` into `new`. A new file takes one, even if empty."""
    return base[new.path].edits_to(new.text) if new.path in base else [new.edit(0, 0, new.text)]


def _touching(placed: list[_Placed]) -> list[list[_Placed]]:
    """Group each new edit with the older parts that it overlaps or touches."""
    groups: list[list[_Placed]] = []
    for item in sorted(placed, key=lambda item: item[:2]):
        last = groups[-1] if groups else []
        if any(item.start <= other.end and item.is_new != other.is_new for other in last):
            last.append(item)
        else:
            groups.append([item])
    return groups
