"""Splits a trial's tests by the settings that apply to them, and writes their commands."""

import posixpath
import shlex
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from fixers.errors import BadInput
from workers.runner.checkout.pytest_roots import nearest
from workers.runner.execution.seeds import hash_seed
from workers.runner.guest.seeding import SEEDERS
from workers.runner.guest.selection import enclosing, path_of
from workers.runner.options import PathOptions, RunnerOptions
from workers.runner.trial import Trial

_MOST_IDS_SHOWN = 20


class SessionPlan(NamedTuple):
    """Tests that one pytest process can run together."""

    tests: tuple[str, ...]
    cwd: str
    args: tuple[str, ...]
    env: dict[str, str]
    launcher: tuple[str, ...]
    gpus: int | None
    nodes: int
    timeout: float
    done: tuple[str, ...] = ()
    """Tests, files and folders to leave out."""
    has_hung: bool = False
    """An earlier process of the run was stopped in a test that hangs."""


def clean_id(test: str) -> str:
    if test.startswith("-"):
        raise BadInput(f"{test!r} is not a test id: an id cannot start with `-`.")
    path, separator, names = test.partition("::")
    return posixpath.normpath(path) + separator + names


def plans_for(
    trial: Trial, tests: Sequence[str], options: RunnerOptions, roots: Sequence[str] = ()
) -> list[SessionPlan]:
    """One plan for each consecutive group of a pytest root's `tests` that shares its settings."""
    by_root = defaultdict(list)
    for test in tests:
        by_root[nearest(test, roots)].append(test)
    groups = list(by_root.values()) or [[]]
    return [plan for group in groups for plan in _plans_in_one_root(trial, group, options)]


def _plans_in_one_root(
    trial: Trial, tests: Sequence[str], options: RunnerOptions
) -> list[SessionPlan]:
    rules = {clean_id(rule.path): rule for rule in options.paths}

    def rule_for(test: str) -> str:
        return next((id for id in enclosing(test) if id in rules), ".")

    plans = []
    for path, group in groupby(tests, rule_for) if tests else [(".", ())]:
        plan = _plan(trial, tuple(group), rules.get(path, PathOptions(path=".")), options)
        # A folder can hold tests with settings of their own.
        asked = set(plan.tests)
        inner = [id for id in rules if id not in asked and not asked.isdisjoint(enclosing(id))]
        plans.append(plan._replace(done=tuple(inner)))
        for id in inner:
            deeper = tuple(other for other in inner if other != id and id in enclosing(other))
            plans.append(_plan(trial, (id,), rules[id], options)._replace(done=deeper))
    return plans


def _plan(
    trial: Trial, tests: tuple[str, ...], rule: PathOptions, options: RunnerOptions
) -> SessionPlan:
    limit = rule.timeout or options.timeout
    return SessionPlan(
        tests=tests,
        cwd=posixpath.normpath(rule.cwd),
        args=(*rule.args, *(_seen_from(rule.cwd, arg) for arg in trial.args)),
        env={**options.env, **rule.env, **trial.env},
        launcher=rule.launcher,
        gpus=rule.gpus if trial.gpus is None else trial.gpus,
        nodes=rule.nodes,
        timeout=limit if trial.timeout is None else min(limit, trial.timeout),
    )


def _seen_from(cwd: str, arg: str) -> str:
    """pytest looks for a path to ignore in its working directory."""
    option, _, path = arg.partition("=")
    if option != "--ignore" or not path or path[0] == "/":
        return arg
    return f"{option}={posixpath.relpath(f'/{path}', f'/{cwd}')}"


def command(plan: SessionPlan, roots: Sequence[str], passed: Sequence[str]) -> str:
    """Plain pytest, for a person to paste in the repository's root.

    The values of the `passed` variables may be secret, so it insists on the shell's own.
    """
    return _shell_line(plan, roots, passed, {}, ["-m", "pytest"])


def replay(
    plan: SessionPlan,
    roots: Sequence[str],
    passed: Sequence[str],
    seed: int,
    generators: Sequence[str],
    prelude: str,
) -> str:
    """The same under a run's seed, which plain pytest has no option for."""
    seeders = {"random": "seed", **{name: SEEDERS[name] for name in SEEDERS if name in generators}}
    calls = "".join(f"{name}.{function}({seed}); " for name, function in seeders.items())
    calls += f"{prelude}; " if prelude else ""
    code = f"import {', '.join(seeders)}, pytest; {calls}raise SystemExit(pytest.main())"
    return _shell_line(plan, roots, passed, {"PYTHONHASHSEED": str(hash_seed(seed))}, ["-c", code])


def _shell_line(
    plan: SessionPlan,
    roots: Sequence[str],
    passed: Sequence[str],
    env: dict[str, str],
    start: list[str],
) -> str:
    def from_cwd(id: str) -> str:
        path, separator, names = id.partition("::")
        return posixpath.relpath(f"/{path}", f"/{plan.cwd}") + separator + names

    tests = plan.tests
    if len(tests) > _MOST_IDS_SHOWN:
        tests = tuple(dict.fromkeys(map(path_of, tests)))
    pythonpath = ":".join(map(from_cwd, roots))
    variables = {**env, **({} if pythonpath == "." else {"PYTHONPATH": pythonpath}), **plan.env}
    words = [*plan.launcher, "python", *start, *plan.args, *map(from_cwd, tests)]
    settings = [f"{k}={shlex.quote(v)}" for k, v in variables.items() if "REPAIR_BOT_" not in k]
    settings += [f'{name}="${{{name}?}}"' for name in passed if name not in variables]
    line = " ".join([*settings, shlex.join(words)])
    return line if plan.cwd == "." else f"(cd {shlex.quote(plan.cwd)} && {line})"
