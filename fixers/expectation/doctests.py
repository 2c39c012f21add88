"""Writes an example's new output into its doctest."""

import re
from collections.abc import Iterator

from fixers.expectation.rerun import FailedExample, rerun
from fixers.expectation.stability import refuse_noise_in_text, refuse_unstable
from fixers.expectation.updates import Update
from fixers.lab import Lab
from fixers.problem import Failure
from fixers.source import Source, SourceFile
from fixers.syntax.declining import Decline

_TRACEBACK = "Traceback (most recent call last):\n"
_FAILURES = ("DocTestFailure", "MultipleDoctestFailures")


def is_doctest(failure: Failure) -> bool:
    return failure.chain[0].type in _FAILURES


def doctest_updates(source: Source, lab: Lab) -> Iterator[Update]:
    run = rerun(lab, ["--doctest-modules", "--doctest-continue-on-failure"])
    for example in run.doctests:
        file, new = source[example.path], _new_output(example)
        refuse_unstable(example.want, new, run.folder)
        refuse_noise_in_text(example.want, new)
        first, last = _output_lines(file, example)
        indent = file.indent(first - 1)
        text = "".join(f"{indent}{line}\n" for line in new.splitlines())
        if "\\" in text and file.path.endswith(".py") and not _is_raw(file, first):
            text = text.replace("\\", "\\\\")
        # The docstring may close on the last line of the output.
        closing = re.search(r"""("{3}|'{3})\s*$""", file.lines[last - 1]) if last >= first else None
        text = text.rstrip("\n") + closing[0] if closing and file.path.endswith(".py") else text
        edit = file.replace_lines(first, last, text)
        yield Update(file.path, first, example.want.rstrip("\n"), new.rstrip("\n"), (edit,))


def _new_output(example: FailedExample) -> str:
    want, got = example.want, example.got
    place = f"The doctest at `{example.path}:{example.line}`"
    if not got.strip() or (_TRACEBACK in want) != (_TRACEBACK in got):
        raise Decline(f"{place} no longer gives output of the kind that it shows.")
    if {want.strip(), got.strip()} == {"True", "False"}:
        raise Decline(f"{place} checks a condition, and holds no value to update.")
    if _TRACEBACK in want:
        stack, _ = _split(want)
        frames, error = _split(got)
        if not re.search(r"\n +raise [^\n]*\n[ ^~]*\n?\Z", frames):
            raise Decline(f"{place} now crashes: no `raise` of the product's own says that.")
        return stack + error
    if "..." in want:
        # Only the lines that differ change, so that the others keep their ellipses.
        pairs = list(zip(want.splitlines(True), got.splitlines(True), strict=False))
        if len(pairs) == want.count("\n") == got.count("\n"):
            got = "".join(old if _matches(old, new) else new for old, new in pairs)
    return re.sub(r"(?m)^[ \t]*\n", "<BLANKLINE>\n", got)


def _split(traceback: str) -> tuple[str, str]:
    """The last traceback's header and frames, and the error after them."""
    start = traceback.rindex(_TRACEBACK) + len(_TRACEBACK)
    error = re.compile(r"(?m)^\w").search(traceback, start)
    at = error.start() if error else len(traceback)
    return traceback[:at], traceback[at:]


def _matches(want: str, got: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, want.split("..."))), got))


def _output_lines(file: SourceFile, example: FailedExample) -> tuple[int, int]:
    prompt = f">>> {example.source.splitlines()[0]}"
    line = "".join(file.lines[example.line - 1 : example.line])
    if prompt.replace("\\", "") not in line.replace("\\", ""):
        raise Decline(f"The example `{prompt}` is not at `{file.path}:{example.line}`.")
    first = example.line + example.source.count("\n")
    return first, first + example.want.count("\n") - 1


def _is_raw(file: SourceFile, line: int) -> bool:
    statement = file.statement_at(line)
    return statement is not None and file.code(statement)[0] in "rR"
