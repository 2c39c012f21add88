"""The plug-in's side: `python -m workers.repair.plugins.child NAME MODULE:CLASS`."""

import inspect
import os
import sys
from collections.abc import Callable
from functools import cache
from importlib.metadata import EntryPoint
from typing import Any, TextIO, cast

from fixers.lab import Lab
from fixers.registry import GROUP
from fixers.source import Source
from workers.repair.plugins.wire import QUESTIONS, Answer, Saying, Task, adapter


class Parent:
    """Stands in for the `Lab`, by passing each question up."""

    def __init__(self, channel: TextIO) -> None:
        self._channel = channel

    def say(self, saying: Saying) -> str:
        print(saying.model_dump_json(), file=self._channel, flush=True)
        return sys.stdin.readline() or sys.exit(0)

    def read(self, path: str) -> bytes:
        return Answer.model_validate_json(self.say(Saying(what="read", text=path))).data

    def __getattr__(self, question: str) -> Callable[..., Any]:
        if question not in QUESTIONS:
            raise AttributeError(f"a Lab has no {question!r}")

        def ask(*args: Any, **keywords: Any) -> Any:
            bound = inspect.signature(getattr(Lab, question)).bind(self, *args, **keywords)
            arguments = {
                name: adapter(question, name).dump_python(value, mode="json")
                for name, value in bound.arguments.items()
                if name != "self"
            }
            reply = self.say(Saying(what="ask", text=question, arguments=arguments))
            value = Answer.model_validate_json(reply).value
            return adapter(question, "return").validate_python(value)

        return ask


def main(name: str, target: str) -> None:
    # What the plug-in prints must not be taken for a message.
    parent = Parent(os.fdopen(os.dup(1), "w", encoding="utf-8"))
    os.dup2(2, 1)
    try:
        fixer = EntryPoint(name, target, GROUP).load()()
        task = Task.model_validate_json(parent.say(Saying(what="loaded", kind=fixer.kind)))
        source = Source(task.paths, cache(parent.read), task.tests.__contains__)
        for proposal in fixer.propose(task.problem, source, cast("Lab", parent)):
            parent.say(Saying(what="proposal", proposal=proposal))
    except Exception as error:
        parent.say(Saying(what="crash", text=f"{type(error).__name__}: {error}"))
    else:
        parent.say(Saying(what="end"))


if __name__ == "__main__":
    main(*sys.argv[1:])
