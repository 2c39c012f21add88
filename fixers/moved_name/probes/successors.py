"""Asks the installed libraries which of `NAMES` are gone, and where those of `SOUGHT` went."""

from __future__ import annotations

import builtins
import importlib
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

NAMES: list[str] = []
SOUGHT: list[str] = []
STRICT = False
"""Whether a name that only warns counts as gone."""
WARNED: dict[str, str] = {}
"""The messages of names that warn only when they are called."""
FORETOLD: dict[str, list[str]] = {}
"""By the last part of a name, the successors that an older release's warnings gave for it."""
ADVICE = ""
"""The pattern of `fixers.drift.advice`."""

SAME_OBJECT = re.compile(r"(?i)available (as|under|from|in)|moved to|renamed|alias")
VENDOR_FOLDERS = ("externals", "extern", "external", "packages", "vendor", "_vendor")
NOT_API = re.compile(r"(^|/)(tests?|conftest|setup|__main__|examples?|benchmarks?)(/|\.py$)")
MOST_IMPORTS = 12


class Gone(Exception):
    """Holds the shortest missing prefix of a name, and what looking it up said."""


def find(name: str) -> object:
    found: object = None
    parts = name.split(".")
    for depth, part in enumerate(parts, 1):
        prefix, said = ".".join(parts[:depth]), None
        with warnings.catch_warnings():
            warnings.simplefilter("error" if STRICT else "ignore")
            try:
                if depth > 1:
                    found = getattr(found, part)
                    continue
            except Exception as error:
                said = error
            try:
                found = importlib.import_module(prefix)
            except Exception as error:
                raise Gone(prefix, str(said or error)) from None
    return found


def exists(name: str) -> bool:
    try:
        find(name)
    except Gone:
        return False
    return True


def meanings(gone: str, names: list[str]) -> Iterator[str]:
    """The full names that a library may mean by those that it advises."""
    owner, _, last = gone.rpartition(".")
    for name in names:
        full = re.sub(r"^np\.", "numpy.", re.sub(r"^pd\.", "pandas.", name))
        near = (f"{owner}.{full}", f"{gone.partition('.')[0]}.{full}")
        spellings = (f"{full}.{last}", full, *near) if "." in full else near
        yield from filter(exists, spellings)
        if hasattr(builtins, full):
            yield f"builtins.{full}"


def namesakes(name: str, gone: str) -> list[str]:
    """The shortest public path to the one object of the same name in the package, if any."""
    root, last = name.partition(".")[0], name.rpartition(".")[2]
    defines = re.compile(rf"^(?:(?:def|class) _?{last}\b|_?{last} = )".encode(), re.MULTILINE)
    modules = {root: None, gone.rpartition(".")[0]: None}
    for folder in map(Path, getattr(sys.modules[root], "__path__", ())):
        for path in sorted(folder.rglob("*.py")):
            inside = path.relative_to(folder)
            if not NOT_API.search(inside.as_posix()) and defines.search(path.read_bytes()):
                parts = [root, *inside.with_suffix("").parts]
                modules.update({".".join(parts[:n]): None for n in range(2, len(parts) + 1)})
    homes = [module for module in modules if not module.endswith("__init__")]
    if len(homes) > MOST_IMPORTS:
        return []
    found = [f"{home}.{last}" for home in homes if exists(f"{home}.{last}")]
    if len({id(find(each)) for each in found}) != 1:
        return []
    return [min(found, key=lambda each: (each.count("._"), each.count(".")))]


def respelt(gone: str) -> list[str]:
    """The one name in the same module that differs only in case and underscores."""
    owner, _, last = gone.rpartition(".")

    def letters(name: str) -> str:
        return name.replace("_", "").lower()

    near = [n for n in (*dir(find(owner)), f"_{last}") if n != last and letters(n) == letters(last)]
    found = sorted({f"{owner}.{name}" for name in near if exists(f"{owner}.{name}")})
    return found if len(found) == 1 else []


def candidates(name: str, gone: str, message: str) -> Iterator[tuple[str, str, str]]:
    """Each as the old name, the new one, and how it was found."""
    owner, _, last = gone.rpartition(".")
    how = "moved" if SAME_OBJECT.search(message) else "advised"
    for new in meanings(gone, [name for name, more in re.findall(ADVICE, message) if not more]):
        if not isinstance(find(new), ModuleType):
            yield gone, new, how
    for new in meanings(gone, FORETOLD.get(last, [])):
        if name != gone or not isinstance(find(new), ModuleType):
            yield gone, new, "foretold"
    if name in WARNED:
        return
    if owner.rpartition(".")[2] in VENDOR_FOLDERS:
        yield gone, last, "unbundled"
    member = ".".join(name.split(".")[: gone.count(".") + 2])
    # What is gone may be a module that held the name, or the thing itself.
    for old in [member, gone] if member != gone and last.islower() else [gone]:
        yield from ((old, new, "namesake") for new in namesakes(old, gone))
    yield from ((gone, new, "respelt") for new in respelt(gone))


def describe(name: str) -> dict[str, object]:
    try:
        if name not in WARNED:
            return {"is_module": isinstance(find(name), ModuleType)}
        gone, message = name, WARNED[name]
    except Gone as error:
        gone, message = error.args
    fact: dict[str, object] = {"gone": gone, "message": message[:600]}
    if name in SOUGHT and "." in gone and isinstance(find(gone.rpartition(".")[0]), ModuleType):
        for old, new, how in candidates(name, gone, message):
            if new != old and exists(new):
                home = new if isinstance(find(new), ModuleType) else new.rpartition(".")[0]
                return {**fact, "found": {"old": old, "new": new, "how": how, "module": home}}
    return fact


def answer() -> dict[str, object]:
    return {name: describe(name) for name in NAMES}
