"""Reads the settings of a tree's pytest roots, and splits a selection that spans several."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence

from pydantic import TypeAdapter, ValidationError

from workers.runner.checkout.layout import OTHERS_CODE
from workers.runner.checkout.pytest_roots import RootSettings, nearest
from workers.runner.checkout.versions import CodeVersion
from workers.runner.errors import Declined
from workers.runner.execution.plans import SessionPlan, clean_id
from workers.runner.execution.sessions import Session
from workers.runner.guest.selection import enclosing
from workers.runner.options import RunnerOptions
from workers.runner.results.outcome import SessionOutcome
from workers.runner.sandbox.interpreter import GUEST
from workers.runner.trial import Trial

Settings = Mapping[str, RootSettings]

_SECONDS_TO_READ = 60
_ANSWER = TypeAdapter(list[RootSettings])
_NAMING_A_ROOT = ("-c", "--config-file", "--rootdir")
# What follows one of these is its value, even if a file has that name.
TAKING_A_VALUE = frozenset(
    {"-k", "-m", "-o", "-p", "--confcutdir", "--cov", "--deselect", "--ignore", "--ignore-glob"}
)


class PytestRoots:
    def __init__(
        self, execute: Callable[[Session], SessionOutcome], options: RunnerOptions
    ) -> None:
        self._execute, self._options = execute, options
        self._known: dict[object, Settings] = {}
        self._lock = threading.Lock()

    def settings(self, version: CodeVersion) -> Settings:
        """By root; pytest's defaults where it gave no answer. One run reads them all."""
        key = tuple((path, item.id) for path, item in version.pytest_files.items())
        with self._lock:
            if key not in self._known:
                defaults = {root: RootSettings(root=root) for root in version.pytest_roots}
                self._known[key] = defaults | {one.root: one for one in self._ask(version)}
            return self._known[key]

    def split(self, trial: Trial, version: CodeVersion) -> Trial:
        """The same tests, named so that no id holds a root other than its own."""
        roots = version.pytest_roots
        # A path among the arguments would mean nothing in another working directory.
        is_plain = len(roots) == 1 and all(rule.cwd == "." for rule in self._options.paths)
        if is_plain or any(arg.partition("=")[0] in _NAMING_A_ROOT for arg in trial.args):
            return trial
        asked, args = (trial.tests, trial.args) if trial.tests else _paths_in(trial.args, version)
        tests = [
            part
            for test in map(clean_id, asked or ["."])
            for part in self._parts(test, version, is_bare=not asked)
        ]
        return trial.model_copy(update={"tests": tuple(tests), "args": args}) if tests else trial

    def _parts(self, test: str, version: CodeVersion, *, is_bare: bool) -> list[str]:
        roots = version.pytest_roots
        own = nearest(test, roots)
        inner = [root for root in roots if root != own and test in enclosing(root)]
        # Vendored projects and examples bring settings too, and run by them only if named.
        inner = [r for r in inner if OTHERS_CODE.isdisjoint(r.removeprefix(test + "/").split("/"))]
        if not inner:
            return [] if is_bare else [test]
        settings = self.settings(version)
        starts = {root: settings[root].starts for root in (own, *inner)}
        if not is_bare:
            starts[own] = (test,)
        found = (_own_paths(settings[r], starts[r], list(starts), version) for r in starts)
        return list(dict.fromkeys(path for paths in found for path in paths))

    def _ask(self, version: CodeVersion) -> list[RootSettings]:
        module = f"__import__('importlib').import_module('{GUEST}.roots')"
        code = f"result = {module}.read({version.pytest_roots!r})"
        plan = SessionPlan((), ".", (), self._options.env, (), 0, 1, _SECONDS_TO_READ)
        try:
            outcome = self._execute(Session(version, Trial(commit=""), plan, 0, code))
            return _ANSWER.validate_python(outcome.evaluation().value)
        except (Declined, ValidationError):
            return []  # The first run of tests meets the same trouble, and reports it.


def _paths_in(args: Sequence[str], version: CodeVersion) -> tuple[list[str], tuple[str, ...]]:
    """The ids among pytest's arguments, and the other arguments."""
    ids: list[str] = []
    others: list[str] = []
    for before, arg in zip(["", *args], args, strict=False):
        is_free = arg and not arg.startswith("-") and before not in TAKING_A_VALUE
        is_id = is_free and clean_id(arg).partition("::")[0] in version.paths
        (ids if is_id else others).append(arg)
    return ids, tuple(others)


def _own_paths(
    settings: RootSettings, starts: Sequence[str], roots: Sequence[str], version: CodeVersion
) -> Iterator[str]:
    """The largest folders and files under `starts` that have tests and hold no other root.

    `--ignore` would not do: pytest loads some `conftest.py` files before it looks at that.
    """
    shared = {place for root in roots if root != settings.root for place in enclosing(root)}
    for path in version.listing:
        is_module = settings.doctests and path.endswith(".py") and path != "setup.py"
        if not (is_module or settings.is_test_name(path)):
            continue
        if nearest(path, roots) == settings.root and settings.reaches(path, starts):
            places = (p for p in enclosing(path) if p not in shared)
            yield [p for p in places if not set(starts).isdisjoint(enclosing(p))][-1]
