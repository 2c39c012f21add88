"""The arguments and options that several commands share."""

import shlex
from pathlib import Path
from typing import Annotated, get_args

import typer

Tests = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[TEST]...",
        help="Failing tests: node ids, files or function names.",
        show_default=False,
    ),
]
TicketSource = Annotated[
    str | None,
    typer.Option(
        "--ticket", metavar="FILE|URL|-", help="A bug report, CI log, JSON or JUnit XML file."
    ),
]
Repo = Annotated[Path, typer.Option("--repo", metavar="DIR", help="The git checkout.")]
Python = Annotated[
    str | None,
    typer.Option(
        "--python",
        metavar="EXE",
        help="The repository's interpreter. By default the active one, or else its .venv.",
    ),
]
PythonPath = Annotated[
    list[str] | None,
    typer.Option(
        "--pythonpath", metavar="DIR", help="An import root in the repository; may repeat."
    ),
]
Suite = Annotated[
    str | None,
    typer.Option("--suite", metavar="ARGS", help="pytest arguments that select the wider suite."),
]
Gpu = Annotated[
    str | None,
    typer.Option("--gpu", metavar="TYPE", help="The GPU type, in place of the ticket's."),
]
Budget = Annotated[
    float | None,
    typer.Option("--budget", metavar="SECONDS", help="The time allowed; 240 unless set."),
]
Intended = Annotated[
    bool, typer.Option("--intended", help="The culprit's change was meant: update the tests.")
]
Unintended = Annotated[
    bool, typer.Option("--unintended", help="The culprit's change was an accident: mend the code.")
]
Pin = Annotated[
    bool, typer.Option("--pin", help="Cap the dependency whose upgrade broke the test.")
]
Loosen = Annotated[bool, typer.Option("--loosen", help="Loosen a limit that noise crosses.")]
TryVersions = Annotated[
    bool,
    typer.Option("--try-versions", help="Fetch older libraries, to find the release at fault."),
]
GreenLog = Annotated[
    str | None,
    typer.Option("--green-log", metavar="FILE", help="A passing run's log, to compare versions."),
]
Restore = Annotated[
    bool, typer.Option("--restore", help="Make a test restore the state that it leaves behind.")
]
Env = Annotated[
    list[str] | None,
    typer.Option("--env", metavar="NAME[=VALUE]", help="Give the tests a variable; may repeat."),
]
Runs = Annotated[
    int | None,
    typer.Option(
        "--runs", metavar="N", min=1, max=10_000, help="How often to run a test that may be flaky."
    ),
]
OpenPr = Annotated[bool, typer.Option("--open-pr", help="Push the branch and open a pull request.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def say_unused(when: str, **given: object) -> None:
    """Names the options that are given but do nothing. Scripts may pass them, so it is no error."""
    for name in filter(given.get, given):
        typer.echo(f"--{name} has no effect {when}.", err=True)


def command_line(context: typer.Context) -> str:
    """The command as it was given, to be run again with the flag of a choice."""
    return f"repair-bot {context.info_name} {given_words(context)}".rstrip()


def given_words(context: typer.Context, *without: str) -> str:
    """What follows the command's name, less the flags of choices and the parameters `without`."""
    from bot.local.variables import shown
    from workers.repair.report import Intent

    words = list[str]()
    left_out = (*get_args(Intent), *without)
    for option in context.command.params:
        name, flag = option.name or "", option.opts[0]
        source, given = context.get_parameter_source(name), context.params[name]
        if source is None or source.name != "COMMANDLINE" or name in left_out:
            continue
        for value in given if isinstance(given, list | tuple) else [given]:
            words += [flag] if flag.startswith("--") else []
            words += [] if value is True else [shown(value) if name == "env" else str(value)]
    return shlex.join(words)
