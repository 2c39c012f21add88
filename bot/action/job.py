"""The Actions job: what started it, and how a step answers it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.files import read_file
from bot.markdown import printable, prose
from fixers.errors import BadInput
from workers.redaction import is_secret_name, redact

_ON_A_BRANCH = ("push", "workflow_dispatch")
_WITH_WRITE_TOKEN = ("pull_request_target", "workflow_run", "issue_comment")
# The sandbox's own, and those that actions/setup-python leaves.
_NOT_FOR_TESTS = re.compile(
    r"(?i:_*REPAIR_BOT_\w*)|PYTHON(PATH|HASHSEED)|HOME|TMPDIR|VIRTUAL_ENV|CUDA_VISIBLE_DEVICES"
    r"|(LD_LIBRARY_|PKG_CONFIG_)?PATH|pythonLocation|Python\d?_ROOT_DIR"
)
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class ActionsJob:
    def __init__(self) -> None:
        self._event = _variable("GITHUB_EVENT_NAME")
        self._payload = json.loads(read_file(Path(_variable("GITHUB_EVENT_PATH"))))
        self.commit = _variable("GITHUB_SHA")
        self.folder = Path(_variable("RUNNER_TEMP"))

    @property
    def url(self) -> str:
        server, name = _variable("GITHUB_SERVER_URL"), _variable("GITHUB_REPOSITORY")
        return f"{server}/{name}/actions/runs/{_variable('GITHUB_RUN_ID')}"

    @property
    def variables(self) -> list[str]:
        """The names of those that the workflow sets, less what looks like a secret."""
        return [
            name
            for name in os.environ.get("JOB_VARIABLES", "").split()
            if name.isascii() and name.isidentifier() and not _NOT_FOR_TESTS.fullmatch(name)
            if (value := os.environ.get(name))
            and not is_secret_name(name)
            and redact(value) == value
        ]

    def pull_base(self, head: str) -> str | None:
        """The commit that the job's pull request is for, if it has one."""
        if self._event != "pull_request":
            return None
        # The job's own commit is a merge into the base, whose tip may be newer than the event's.
        pull = self._payload["pull_request"]
        return f"{head}^" if head == self.commit != pull["head"]["sha"] else pull["base"]["sha"]

    def is_merged(self, head: str) -> bool:
        """Whether `head` is the default branch's commit that started the job."""
        default = f"refs/heads/{self._payload.get('repository', {}).get('default_branch')}"
        is_default = self._event in _ON_A_BRANCH and _variable("GITHUB_REF") == default
        return head == self.commit and (is_default or self._event == "schedule")

    def refuse_unmerged_code(self, head: str) -> None:
        """These events have a write token and secrets, even for a stranger's pull request."""
        if self._event in _WITH_WRITE_TOKEN and head != self.commit:
            raise BadInput(
                f"a `{self._event}` job may hold a write token, and this one has checked out "
                "other code than its own commit: run the tests on `pull_request`."
            )


def add_to_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def set_output(name: str, value: object) -> None:
    _append("GITHUB_OUTPUT", f"{name}={value}")


def annotate(level: str, message: str, title: str = "repair-bot", **place: object) -> None:
    """With a `file` and a `line`, it shows among a pull request's changed files."""
    given = {name: value for name, value in {"title": title, **place}.items() if value}
    fields = ",".join(f"{k}={printable(v).translate(_IN_PROPERTY)}" for k, v in given.items())
    print(f"::{level} {fields}::{printable(message).translate(_IN_MESSAGE)}")


@contextmanager
def errors_in_summary() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        add_to_summary(f"**repair-bot stopped:** {prose(error)}")
        raise


def _append(variable: str, text: str) -> None:
    with open(_variable(variable), "a", encoding="utf-8") as file:
        print(text, file=file)


def _variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise BadInput(f"{name} is not set: outside GitHub Actions, use `repair-bot fix`.")
