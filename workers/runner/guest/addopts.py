"""A pytest plugin that keeps a repository's own options from stopping or distorting a run."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from .record import Recorder

ARGS = (
    *("-p", "no:randomly", "-p", "no:random_order", "-p", "no:sugar"),
    *("-o", "required_plugins=", "--continue-on-collection-errors", "--color=no", "--no-header"),
    "--tb=line",  # Failures are recorded whole, and excerpts cost a parse of each file.
)
# One process, every test, once, in order, and nothing else that wants the trace function.
_FORCED = {
    "numprocesses": 0,
    "dist": "no",
    "distload": False,
    "tx": [],
    "forked": False,
    "looponfail": False,
    "no_cov": True,
    "reruns": 0,
    "force_flaky": False,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    "reverse": False,
    "testmon": False,
    "usepdb": False,
    "trace": False,
    "pastebin": None,
}


class Addopts:
    def __init__(self, recorder: Recorder, given: int, fail_fast: bool) -> None:
        """The last `given` arguments are the runner's, and the rest come from `addopts`."""
        self._recorder = recorder
        self._given = given
        self._forced = {**_FORCED, "maxfail": int(fail_fast)}

    def pytest_addoption(self, pluginmanager: Any) -> None:
        consider = pluginmanager.consider_pluginarg

        def consider_if_installed(name: str) -> None:
            try:
                consider(name)
            except (ImportError, pytest.UsageError) as error:
                cause = error.__cause__ or error.__context__
                if getattr(cause, "name", None) != name.partition(".")[0]:
                    raise
                self._recorder.emit("dropped", options=["-p", name])

        pluginmanager.consider_pluginarg = consider_if_installed

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, parser: Any, args: list[str]
    ) -> Generator[None, Any, None]:
        self._force(early_config.known_args_namespace)
        vars(early_config.known_args_namespace).update(cov_source=[])
        # The settings of an absent plugin are as harmless as its options.
        early_config._warn_or_fail_if_strict = lambda _message: None
        outcome = yield
        if outcome.excinfo is None:
            self._drop_unknown(args, parser.parse_known_and_unknown_args(args)[1])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        self._force(config.option)
        yield

    def _force(self, options: Any) -> None:
        for name, value in self._forced.items():
            if hasattr(options, name):
                setattr(options, name, value)

    def _drop_unknown(self, args: list[str], unknown: list[str]) -> None:
        count = len(args) - self._given
        kept: list[str] = []
        dropped: list[str] = []
        takes_value = False
        for arg in args[:count]:
            is_option = arg.startswith("-")
            drop = arg in unknown if is_option else takes_value
            (dropped if drop else kept).append(arg)
            takes_value = drop and is_option and "=" not in arg and (arg[1] == "-" or len(arg) == 2)
        if dropped:
            args[:count] = kept
            self._recorder.emit("dropped", options=dropped)
