"""A waiver file: its waivers, the tests that they name, and edits of whole lines."""

import codecs
import io
import posixpath
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from fixers.errors import BadInput
from fixers.node_ids import file_of, holders, holds
from fixers.source import Source
from fixers.waivers.options import WaiverOptions
from workers.text import decode
from workers.waivers.bugs import bug_id, cited_bugs
from workers.waivers.entry import Unreadable, read_entry
from workers.waivers.roots import Roots, Selection
from workers.waivers.waiver import Waiver

NAME = "waives.txt"
MAX_BYTES = 10 * 2**20
_ACTIONS = ("SKIP", "XFAIL", "UNSTABLE", "TIMEOUT")


class Flaw(NamedTuple):
    """A line that is no waiver, no comment and not blank."""

    line: int
    text: str
    why: str


class WaiverFile:
    def __init__(
        self,
        path: str,
        data: bytes,
        source: Source | None = None,
        options: WaiverOptions | None = None,
    ) -> None:
        """`source` is the tree that the ids refer to."""
        if len(data) > MAX_BYTES:
            raise BadInput(f"{path} is over 10 MB, which no waivers need: is it the right file?")
        self.path = path
        self.data = data
        self.options = options or WaiverOptions()
        text, encoding = decode(data, path)
        # Python's `utf_16` would put a BOM before each line, and in this machine's byte order.
        order = "be" if data.startswith(codecs.BOM_UTF16_BE) else "le"
        self._codec = f"utf_16_{order}" if encoding == "utf_16" else encoding
        self.lines = io.StringIO(text, newline="").readlines()
        read = [self._read(number, line) for number, line in enumerate(self.lines, 1)]
        self.waivers = [item for item in read if isinstance(item, Waiver)]
        self.flaws = [item for item in read if isinstance(item, Flaw)]
        ids = [target for waiver in self.waivers for target in waiver.targets]
        self.roots = Roots(source or Source.of({}), self.options.roots, path, ids)

    @classmethod
    def find(cls, source: Source, options: WaiverOptions) -> "WaiverFile | None":
        """The file that the settings name, or else the `waives.txt` nearest to the tests."""
        if options.file:
            path = posixpath.normpath(options.file)
            if path not in source:
                raise BadInput(
                    f"The waiver file {path} is not committed: commit it, or mend its name."
                )
        elif found := [path for path in source.paths if posixpath.basename(path) == NAME]:
            path = min(found, key=lambda p: (p != NAME and not source.is_test(p), p.count("/"), p))
        else:
            return None
        return cls(path, source.read(path), source, options)

    def of_bug(self, bug: str) -> list[Waiver]:
        """The waivers that cite a bug, given as an id, `#id` or a link."""
        wanted = bug_id(bug)
        return [w for w in self.waivers if w.switches_off and wanted in w.bugs]

    def selection(self, waiver: Waiver) -> Selection:
        return self.roots.selection(waiver.targets, waiver.args)

    def covering(self, node_id: str) -> list[Waiver]:
        """The waivers that switch a root-relative id off, on any platform.

        One with options counts for all that lies under its paths: only pytest knows more.
        """
        path = file_of(node_id)
        exact = any(holds(folder.rstrip("/"), path) for folder in self.options.exact)
        found = {
            waiver.line: waiver
            for test in ([node_id] if exact else holders(node_id))
            for waiver in self._by_test.get(test, ())
        }
        return [found[line] for line in sorted(found)]

    def without(self, line_numbers: Iterable[int]) -> bytes:
        """The file's bytes, less these whole lines."""
        gone = set(line_numbers)
        return self._bom + b"".join(raw for n, raw in enumerate(self._raw, 1) if n not in gone)

    def extended(self, texts: Iterable[str]) -> bytes:
        """The file's bytes with more lines, in its own order, encoding and line ends."""
        ends = [line[len(line.rstrip("\r\n")) :] for line in self.lines]
        end = max(("\n", "\r\n", "\r"), key=ends.count)
        lines = [line if own else line + end for line, own in zip(self.lines, ends, strict=True)]
        for text in texts:
            later = (n for n, line in enumerate(lines) if self._is_sorted and line.rstrip() > text)
            lines.insert(next(later, len(lines)), text + end)
        try:
            return self._bom + b"".join(line.encode(self._codec) for line in lines)
        except UnicodeEncodeError as error:
            raise BadInput(
                f"{self.path} cannot hold {error.object.strip()!r}: save it as UTF-8."
            ) from None

    @cached_property
    def _is_sorted(self) -> bool:
        lines = [line.rstrip() for line in self.lines if line.strip()]
        is_in_order = len(self.waivers) > 2 and lines == sorted(lines)
        return is_in_order if self.options.sorted is None else self.options.sorted

    @cached_property
    def _raw(self) -> list[bytes]:
        return [line.encode(self._codec) for line in self.lines]

    @property
    def _bom(self) -> bytes:
        return self.data[: len(self.data) - sum(map(len, self._raw))]

    @cached_property
    def _by_test(self) -> dict[str, list[Waiver]]:
        index: dict[str, list[Waiver]] = {}
        for waiver in self.waivers:
            for test in self.selection(waiver).tests if waiver.switches_off else ():
                index.setdefault(test, []).append(waiver)
        return index

    def _read(self, number: int, line: str) -> Waiver | Flaw | None:
        text = line.rstrip("\r\n")
        try:
            entry = read_entry(text)
        except Unreadable as error:
            return Flaw(number, text, str(error))
        if entry is None:
            return None
        action = next((name for name in _ACTIONS if name in entry.markers), None)
        if action is None:
            return Flaw(number, text, "it has no marker such as SKIP, so it waives nothing")
        reason = entry.markers[action]
        return Waiver(
            path=self.path,
            line=number,
            text=text,
            test=entry.test,
            targets=entry.targets,
            action=action,
            args=entry.args,
            platform=entry.platform,
            reason=reason,
            bugs=cited_bugs(f"{reason or ''} {entry.comment}"),
            minutes=entry.minutes,
        )
