"""Finds the variables that a test lacked, and that the person's shell has."""

import re
from collections.abc import Collection, Iterator

from workers.runner.results.outcome import SessionOutcome

# Nearly every shell has some of these, and code that reads them does without.
_COMMON = re.compile(
    r"CI|TERM\w*|\w*COLOR\w*|COLUMNS|LINES|LANG\w*|LC_\w+|XDG_\w+|SHELL|(OLD)?PWD|EDITOR|PAGER"
    r"|PATH|HOME|USER|LOGNAME|HOSTNAME|TE?MP(DIR)?|TZ|VIRTUAL_ENV|CONDA_\w+|_?(PYTHON|PYTEST_)\w*"
    r"|_?REPAIR_BOT_\w+|CUDA_VISIBLE_DEVICES|(?i:\w+_proxy)"
)


def lacking_variables(
    outcome: SessionOutcome, shell: Collection[str]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """For each test that did not pass: those that it looked up in vain, or that its error names."""
    records = outcome.records
    numbers = {event["test"]: event["test_number"] for event in records.of("started")}
    for result in outcome.results if shell else ():
        if result.status == "passed":
            continue
        unset = (*records.of("unset", numbers.get(result.test, 0)), *records.of("unset", 0))
        said = result.failure.cause.message[:2000] if result.failure else result.reason
        names = [*re.findall(r"\b[A-Z][A-Z\d_]{2,}\b", said), *(str(e["name"]) for e in unset)]
        if found := [name for name in names if name in shell and not _COMMON.fullmatch(name)]:
            yield result.test, tuple(dict.fromkeys(found))
