"""The rules, one TOML file for each library. `docs/drift-rules.md` explains how to write one."""

import tomllib
from functools import cache
from importlib.resources import files

from fixers.frozen import Frozen


class Rule(Frozen):
    about: str
    """What the library changed: the root cause, in a sentence."""
    before: str
    """A snippet that sets `result`, and fails on the pinned library."""
    gives: str
    """`repr(result)` after the rewrite, which is what the old library gave."""
    python: str | None = None
    """The interpreter that `before` fails on, where 3.11 is too old."""
    doubt: str | None = None
    """How the new form can differ from the old."""
    needs: str | None = None
    """The first release that has the new form, where earlier ones are still in use."""
    imports: tuple[str, ...] = ()
    """Modules of the new form that importing their package does not load."""


class MoveRule(Rule):
    """Names that a module lost together."""

    module: str
    to: str = ""
    same: str = ""
    """The names, between spaces, that are now in the module `to`."""
    renamed: dict[str, str] = {}
    """The successors of the others: full names, or expressions."""

    @property
    def successors(self) -> dict[str, str]:
        found = {name: f"{self.to}.{name}" for name in self.same.split()} | self.renamed
        return {f"{self.module}.{name}".lstrip("."): new for name, new in found.items()}


class ChangeRule(Rule):
    """A call or an expression that must now be written another way."""

    title: str
    error: str | None = None
    """A regular expression for `Type: message`. By default it must name what the rule changes."""

    calls: tuple[str, ...] = ()
    """Full names of functions, or `.name` for methods, whose receiver is the first parameter."""
    signature: str = "*args, **kwargs"
    """The old parameters. A default of `...` stands for "not passed"."""
    pattern: str | None = None
    """Instead of `calls`: an expression in which each bare name stands for any expression."""
    when: dict[str, str] = {}
    """Regular expressions for the whole text of arguments. One that is not passed is empty."""
    unless: str | None = None
    """A regular expression for a file that the new form would break, wherever the calls are."""
    everywhere: bool | None = None
    """Whether to rewrite uses that no run showed to fail. By default, only those of functions."""
    fails_later: bool = False
    """The error comes where the result is used, so any use in that file may be its cause."""

    new: str | None = None
    """An expression of the parameters, to replace the whole use."""
    assign: str | None = None
    """What to assign to `new`, for a call that is a whole statement."""
    fields: dict[str, str] = {}
    """An expression for each item of the tuple that the old call returned."""
    to: str | None = None
    """The function to call instead. This and the next five leave a call's layout alone."""
    rename: dict[str, str] = {}
    drop: tuple[str, ...] = ()
    add: dict[str, str] = {}
    wrap: dict[str, str] = {}
    by_keyword: tuple[str, ...] = ()
    rewrite: str | None = None
    """Instead of all those: a module of `fixers.api_drift.rewrites`."""
    lint: tuple[str, ...] = ()
    """The ruff rules that the `ruff` rewrite applies."""


class Library(Frozen):
    prelude: str = ""
    """Code that stands above each rule's `before`."""
    moved: tuple[MoveRule, ...] = ()
    changed: tuple[ChangeRule, ...] = ()


@cache
def libraries() -> dict[str, Library]:
    paths = sorted(files(__name__).iterdir(), key=lambda path: path.name)
    return {
        path.name.removesuffix(".toml"): Library(**tomllib.loads(path.read_text("utf-8")))
        for path in paths
        if path.name.endswith(".toml")
    }


@cache
def moves() -> dict[str, MoveRule]:
    """The rule for each old name."""
    rules = (rule for library in libraries().values() for rule in library.moved)
    return {old: rule for rule in rules for old in rule.successors}


def changes() -> list[ChangeRule]:
    """In the order of the files, which puts the safest of several answers first."""
    return [rule for library in libraries().values() for rule in library.changed]
