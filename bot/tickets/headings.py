"""Tells which test one of pytest's headings stands for. A heading has no file in it."""

import re
from functools import cached_property

from bot.tickets.names import PATH, is_test_file, tidy
from bot.tickets.sessions import ERRORS, FAILURES, LoggedSession, Section
from fixers.node_ids import file_of

_PHASE = re.compile(r"^(?:ERROR (?:collecting|at \w+ of)|\[doctest\]) ")
_NAME = re.compile(r"(\w[\w.]*)(\[.*\])?")
_FRAME = re.compile(rf'^(?: *File "|file )?({PATH})(?:"?, line |:)\d', re.MULTILINE)
_LETTERS = re.compile(rf"^(?:({PATH}) )?([.FEsxXRuy,-]+)(?: +\[[ \d/%]+\])? *$", re.MULTILINE)
# A file that cannot be collected, or a subtest.
_HAS_NO_LETTER = re.compile(r"^ERROR collecting |^[\w.]+(?:\[.*\])? [\[(]")
_ROOT = re.compile(r"^rootdir: ([^,\n]+)", re.MULTILINE)


def name_in(heading: str) -> str:
    """Without the phase, and without a subtest's own words."""
    name = _PHASE.sub("", heading)
    return re.split(r" [\[(]", name)[0] if name.endswith(("]", ")")) else name


def heading_of(test: str) -> str:
    path, _, names = test.partition("::")
    function, bracket, parameters = names.partition("[")
    return name_in(function.replace("::", ".") + bracket + parameters or path)


class Headings:
    """Names the tests of a session that only a heading tells of, as with `-rf` or `-rN`."""

    def __init__(self, session: LoggedSession, log: str) -> None:
        self._session, self._log = session, log
        self._known = {heading_of(result.test): result.test for result in session.summary}

    def test_under(self, section: Section) -> str | None:
        """With no file in front, if the log does not show it."""
        name = name_in(section.heading)
        if section.heading.startswith("ERROR collecting "):
            return tidy(name) if re.fullmatch(r"[\w.][\w./\\ -]*", name) else None
        if not (parts := _NAME.fullmatch(name)):
            return None
        is_doctest = section.heading.startswith("[doctest]")
        test = name if is_doctest else parts[1].replace(".", "::") + (parts[2] or "")
        if file := self._files.get(section.start) or self._in_traceback(section):
            test = self._known[name] = tidy(f"{file}::{test}")
        # These two follow another report of the same test.
        is_sequel = " at teardown " in section.heading or self._log.startswith(
            "\ncontains ", section.start
        )
        return self._known.get(name, test) if is_sequel and not file else test

    def _in_traceback(self, section: Section) -> str | None:
        paths = _FRAME.findall(self._log[section.start : section.output or section.end])
        path: str | None = next(filter(is_test_file, paths), None)
        if not path or not path.startswith("/"):
            return path
        tails = (path.split("/", depth)[-1] for depth in range(1, path.count("/") + 1))
        return next((t for t in tails if t in self._listed_files), path.removeprefix(self._root))

    @cached_property
    def _progress(self) -> str:
        return self._log[self._session.start : self._session.sections[0].end]

    @cached_property
    def _root(self) -> str:
        root = _ROOT.search(self._progress)
        return f"{root[1]}/" if root else ""

    @cached_property
    def _listed_files(self) -> set[str]:
        return {file_of(result.test) for result in self._session.summary}

    @cached_property
    def _files(self) -> dict[int, str]:
        """By section. The progress has a letter for each heading, behind the name of its file."""
        files: dict[str, list[str]] = {"E": [], "F": []}
        file = ""
        for path, letters in _LETTERS.findall(self._progress):
            file = path or file
            for letter, found in files.items():
                found.extend([file] * letters.count(letter))
        places: dict[int, str] = {}
        for letter, part in (("E", ERRORS), ("F", FAILURES)):
            sections = (s for s in self._session.sections if s.part == part and s.heading)
            starts = [s.start for s in sections if not _HAS_NO_LETTER.search(s.heading)]
            if len(starts) == len(files[letter]):
                places |= dict(zip(starts, files[letter], strict=True))
        return places
