"""`--env`: the variables that a person gives the tests."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.local.checkout import Checkout
from fixers.errors import BadInput
from workers.redaction import is_secret_name
from workers.repair.report import Report
from workers.runner.sandbox.interpreter import find_python

_WAYS_OUT = {
    "PYTHONPATH": "name import roots with --pythonpath",
    "PYTHONHASHSEED": "the bot varies it, to find tests that depend on it",
}


def given_variables(entries: Sequence[str] | None) -> dict[str, str]:
    variables = {}
    for entry in entries or ():
        name, has_value, value = entry.partition("=")
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise BadInput("--env takes NAME or NAME=VALUE, with letters, digits and _ in NAME.")
        if name in _WAYS_OUT or name.upper().lstrip("_").startswith("REPAIR_BOT_"):
            why = _WAYS_OUT.get(name, "it is the bot's own")
            raise BadInput(f"--env cannot set {name}: {why}.")
        if not has_value and name not in os.environ:
            raise BadInput(f"your shell has no {name}: export it, or write --env {name}=VALUE.")
        variables[name] = value if has_value else os.environ[name]
    return variables


def passing(checkout: Checkout, entries: Sequence[str] | None) -> Checkout:
    """For a job. It is stored, so it holds only names, and the worker has the values."""
    if name := next((entry.partition("=")[0] for entry in entries or () if "=" in entry), None):
        raise BadInput(
            f"a job stores no value: start the worker with {name}, and use --env {name}."
        )
    runner = checkout.settings.runner
    runner = runner.model_copy(update={"pass_env": (*runner.pass_env, *given_variables(entries))})
    return replace(checkout, settings=checkout.settings.model_copy(update={"runner": runner}))


def shown(entry: str) -> str:
    """An argument of `--env`, as it may be printed for the person who typed it."""
    name = entry.partition("=")[0]
    return name if is_secret_name(name) else entry


def for_this_shell(report: Report, entries: Sequence[str] | None, checkout: Checkout) -> Report:
    """A diagnosis is only printed, so its command may name the interpreter and typed values."""
    if report.causes and not report.patch:
        causes = tuple(
            cause.model_copy(update={"report": for_this_shell(cause.report, entries, checkout)})
            if cause.report
            else cause
            for cause in report.causes
        )
        report = report.model_copy(update={"causes": causes})
    if report.mended or not report.command:
        return report
    typed = (entry.partition("=") for entry in map(shown, entries or ()) if "=" in entry)
    exports = [f"{name}={shlex.quote(value)}" for name, _, value in typed]
    folder = Path(find_python(checkout.python, checkout.repository.path)).parent
    if (folder / "python").exists() and shutil.which("python") != str(folder / "python"):
        exports.append(f'PATH={shlex.quote(str(folder))}:"$PATH"')
    command = f"(export {' '.join(exports)}; {report.command})"
    return report.model_copy(update={"command": command}) if exports else report
