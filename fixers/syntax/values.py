"""Asks a lab for the values of expressions at a line."""

from collections.abc import Sequence
from importlib.resources import files

from pydantic import JsonValue

from fixers.frozen import Frozen
from fixers.lab import Lab, Probe
from fixers.problem import Frame


class Seen(Frozen):
    """One value of an expression."""

    type: str
    text: str
    """A bounded `repr`."""
    data: JsonValue = None
    """The value itself, where it is a number, a string, a bool, or a short sequence of those."""


class Visit(Frozen):
    """One time that a line was about to run."""

    test: str
    stack: tuple[Frame, ...]
    values: dict[str, Seen]
    """By expression. One that raised is absent."""


def probe_code(package: str, module: str, **constants: object) -> str:
    """The text of `package/probes/module.py`, with its top-level `constants` set to literals."""
    code = (files(package) / "probes" / f"{module}.py").read_text("utf-8")
    return code + "".join(f"\n{name} = {value!r}" for name, value in constants.items())


def values_at(
    lab: Lab, path: str, line: int, expressions: Sequence[str], tests: Sequence[str] = ()
) -> list[Visit]:
    """Evaluate `expressions`, which must have no side effects, each time before `line` runs."""
    code = probe_code("fixers.syntax", "values", EXPRESSIONS=list(expressions))
    findings = lab.trial(tests=tests, probes=[Probe(path=path, line=line, code=code)])
    return [
        Visit.model_validate({"test": seen.test, "stack": seen.stack, "values": seen.value})
        for seen in findings.observations
        if seen.error is None
    ]
