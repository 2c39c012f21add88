"""Finds the tests that a text names. Every pattern is bounded, so time is linear in the text."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import islice

from fixers.errors import BadInput
from fixers.node_ids import file_of
from fixers.source import is_test_path

PATH = r"(?:[A-Za-z]:(?=[\\/]))?[\w./\\@+~-]{1,400}\.py\b"
PARAMETERS = r"(?:\[(?:[^\[\]]|\[[^\[\]\n]{0,200}\]){0,1000}+\])?"
_NAMES = rf"(?:::\w{{1,300}}){{1,8}}{PARAMETERS}"
_START = r"(?<![\w./\\@+~-])"
_NOT_FAILING = re.compile(r"^.{0,1500}?\b(?:PASSED|SKIPPED|XFAIL|XPASS)\b.*", re.MULTILINE)
_DESELECTED = re.compile(r"--(?:deselect|ignore)[= ]\S+")
_NODE = re.compile(rf"{_START}{PATH}{_NAMES}")
_COMMAND = re.compile(r"(?<![\w.-])py\.?test\b(?![.-])((?:\\\n|[^\n`]){0,4000})")
_LOADING = re.compile(r"while (?:loading conftest|importing test module)\s'([^'\n]{1,400})'")
_FRAME = re.compile(rf'{_START}({PATH})(?:", line \d+,|:\d+:) in (\w+|<module>)')
_FILE = re.compile(rf"{_START}{PATH}")
_FUNCTION = re.compile(
    rf"(?<![\w./\\-])(?:[A-Z]\w{{0,200}}(?:::|\.))?test_\w{{1,300}}+(?![/\\]|\.\w){PARAMETERS}"
)
_KEYWORD = re.compile(r" -k ?(test_\w{1,300})(?!\S)")
_DOTTED = re.compile(
    rf"{_START}((?:\w{{1,80}}\.){{0,8}}test_\w{{1,80}}(?:\.\w{{1,80}})?)\.(test\w+)"
)
_CHANGE_FOLDER = re.compile(
    r"(?:^[ >]{0,12}(?:[$+]{1,3} |Run )?|&& |`)cd +\"?([\w./-]{1,400})(?=[\s\"`;]|$)", re.MULTILINE
)
_OPTIONS_WITH_PATHS = frozenset(
    {"--basetemp", "--confcutdir", "--cov", "--ignore-glob", "--rootdir"}
    | {"--junit-xml", "--junitxml", "-c", "-k", "-m", "-o", "-p", "-W"}
)


def mentioned_tests(text: str) -> list[str]:
    """The tests of a text that reports no failure, from the most exact kind of mention."""
    text = _DESELECTED.sub("", _NOT_FAILING.sub("", text))
    commanded = list(_command_targets(text))
    files = [path for path in _FILE.findall(text) if is_test_file(path)]
    kinds: tuple[Iterable[str], ...] = (
        [*_NODE.findall(text), *(target for target in commanded if "::" in target)],
        (f"{path}::{name}" for path, name in _FRAME.findall(text) if _is_test(path, name)),
        (node_id(*match.groups()) for match in _DOTTED.finditer(text)),
        _functions(" ".join(_KEYWORD.findall(text)), files),
        (target for target in commanded if target.endswith(".py")),
        _functions(text, files),
        files,
        commanded,
        _LOADING.findall(text),
        (path for path, _ in _FRAME.findall(text) if _name_of(path) == "conftest.py"),
    )
    for kind in kinds:
        if tests := [test for test in dict.fromkeys(map(tidy, kind)) if test[0] not in "-@"]:
            return tests
    return []


def working_folder(text: str) -> str | None:
    """Where the `cd` commands before the first pytest command lead."""
    command = _COMMAND.search(text)
    steps = _CHANGE_FOLDER.findall(text[: command.start()]) if command else []
    folder = posixpath.normpath(posixpath.join("", *steps))
    return None if folder.startswith((".", "-")) else folder


def checked_test(name: str) -> str:
    """A name that a person gave as a test's. It must never pass for an option of pytest's."""
    name = name.strip()
    if not name or name.startswith(("-", "@")) or len(name) > 4000 or "\0" in name:
        raise BadInput(f"{name[:80]!r} is not a test: name one as in tests/test_a.py::test_b.")
    return name


def node_id(owner: str, name: str) -> str:
    """The node id of test `name` in `owner`, a dotted module with perhaps classes after it."""
    parts = [part for part in owner.split(".") if part]
    classes: list[str] = []
    while parts and parts[-1][0].isupper():
        classes.insert(0, parts.pop())
    file = ["/".join(parts) + ".py"] if parts and parts != ["__main__"] else []
    return "::".join(filter(None, [*file, *classes, name]))


def _command_targets(text: str) -> Iterator[str]:
    for match in islice(_COMMAND.finditer(text), 100):
        words = _words(match[1].replace("\\\n", " "))
        for before, word in zip(["", *words], words, strict=False):
            if word in {"&&", "||", "|", ";", ">", "2>&1", "#"}:
                break
            target = word.rstrip(".,;")
            if before not in _OPTIONS_WITH_PATHS and _is_target(target):
                yield target


def _words(line: str) -> list[str]:
    try:
        return shlex.split(line.replace("\\", "/") if ".py" in line and "\\t" in line else line)
    except ValueError:
        return line.split()


def _is_target(word: str) -> bool:
    path = file_of(word)
    if not re.fullmatch(r"[\w./][\w./ @+-]*", path):
        return False
    return path.endswith(".py") or ("." not in path[2:] and is_test_path(f"{path}/a"))


def _functions(text: str, files: list[str]) -> Iterator[str]:
    """Bare function names, placed in the test file if the text names just one."""
    stems = {posixpath.basename(path).removesuffix(".py") for path in files}
    prefix = f"{files[0]}::" if len(set(files)) == 1 else ""
    for found in _FUNCTION.findall(text):
        name, bracket, parameters = found.partition("[")
        if name not in stems:
            yield prefix + name.replace(".", "::") + bracket + parameters


def _name_of(path: str) -> str:
    return posixpath.basename(path.replace("\\", "/"))


def is_test_file(path: str) -> bool:
    name = _name_of(path)
    return name != "conftest.py" and is_test_path(name) and "site-packages" not in path


def _is_test(path: str, function: str) -> bool:
    return function.startswith("test") and is_test_file(path)


def tidy(test: str) -> str:
    """Undo Windows separators and a line break inside the parameters."""
    path, separator, names = test.partition("::")
    if ".py" in path:
        path = path.replace("\\", "/").removeprefix("./")
    return path + separator + re.sub(r" ?\n\s*", " ", names) or "."
