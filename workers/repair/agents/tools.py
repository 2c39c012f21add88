"""The tools of a model or an agent. A tool's docstring and signature are what it is told."""

import inspect
import json
import posixpath
import re
from collections.abc import Callable
from typing import Any, Generic

from pydantic import TypeAdapter, ValidationError

from fixers.errors import BadInput
from fixers.lab import Findings, Probe
from fixers.source import Source
from fixers.wording import count
from workers.git import GitError, changes_of
from workers.history.log import describe, line_history
from workers.model_options import Allowance
from workers.redaction import MARK, redact
from workers.repair.agents.assignment import Accepted, Assignment, Ended, candidate_of
from workers.repair.agents.brief import clipped, described
from workers.repair.offer import may_create
from workers.repair.report import Rejection
from workers.repair.search.walk import Search
from workers.repair.stop import Rejected
from workers.trials.harness import Obstacle
from workers.trials.lab import BaseLab

SHARED = ("history", "values", "run_tests", "verify", "submit", "give_up")
"""An agent reads and edits its clone by its own means."""
ALL = ("read", "search", "edit", "write", *SHARED)

_LONGEST_ANSWER = 12_000
_MOST_LINES = 250
_MOST_FAILURES = 5
_VALUES = """
def probe(frame, arg):
    found = {{}}
    for text in {expressions!r} or list(frame.f_locals)[:30]:
        try:
            found[text] = repr(eval(text, {{**frame.f_globals, **frame.f_locals}}))[:400]
        except Exception as error:
            found[text] = "raises " + repr(error)[:200]
    return found
"""


class Toolbox(Generic[Accepted]):
    """Holds the patch so far. The repository's code runs only through the harness."""

    def __init__(
        self, fixer: str, assignment: Assignment[Accepted], search: Search, allowance: Allowance
    ) -> None:
        self.assignment, self.harness = assignment, search.harness
        self.meter = self.harness.meters[fixer]
        self.files = dict(assignment.files)
        self.accepted: Accepted | None = None
        self._search, self._rounds, self._spent = search, allowance.rounds, 0
        self.objection = ""
        """Why the last patch that was handed in was rejected."""
        self._said = ("", "", "")
        self._secrets = self.harness.host.secrets

    def clean(self, text: str) -> str:
        return redact(text, self._secrets)

    def show(self, speaker: str, text: str) -> str:
        """Redact a text, and add it to the transcript."""
        self.meter.record(speaker, text := self.clean(text))
        return text

    def call(
        self, name: str, arguments: object, offered: tuple[str, ...] = ALL
    ) -> tuple[str, bool]:
        """A tool's answer, and whether it worked. `arguments` may still be JSON text."""
        self.harness.budget.check()
        text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
        self.show(self.meter.fixer, f"{name} {clipped(text, _LONGEST_ANSWER)}")
        try:
            if name not in offered:
                raise BadInput(f"There is no such tool. There are: {', '.join(offered)}.")
            self.harness.host.announce("search", f"The {self.meter.fixer} calls `{name}`")
            answer, worked = TypeAdapter(getattr(self, name)).validate_json(text or "{}"), True
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            answer, worked = f"Wrong arguments. {'; '.join(faults)}", False
        except (BadInput, GitError, Obstacle, Rejected, ValueError) as error:
            answer, worked = str(error), False
        answer = clipped(self.clean(answer), _LONGEST_ANSWER)
        return self.show(name if name in offered else "repair-bot", answer), worked

    def spend_round(self, why: str) -> None:
        self._spent += 1
        if self._spent >= self._rounds:
            raise Ended(f"its {self._rounds} round(s) are spent. {why}".rstrip("."))

    def read(self, path: str, first_line: int = 1, last_line: int = 0) -> str:
        """Show a file's numbered lines, 250 at most, or list a folder."""
        source, path = self._source, posixpath.normpath(path)
        if path not in source:
            prefix = "" if path == "." else f"{path}/"
            inside = (p.removeprefix(prefix) for p in source.paths if p.startswith(prefix))
            if names := sorted({"".join(name.partition("/")[:2]) for name in inside}):
                return "\n".join(names)
            raise BadInput(f"There is no file {path}. Paths start at the repository's root.")
        lines, first = self._clean_lines(path), max(first_line, 1)
        last = min(last_line or len(lines), len(lines), first + _MOST_LINES - 1)
        shown = "".join(f"{n}\t{lines[n - 1]}" for n in range(first, last + 1))
        return f"{path}, lines {first} to {last} of {len(lines)}:\n{shown}"

    def search(self, pattern: str, path: str = ".") -> str:
        """Find an extended regular expression in the files under a path, as `git grep -E` does."""
        repository = self.harness.repository
        tree = repository.write_tree(self.harness.base, changes_of(self.files))
        rows = repository.grep(tree, pattern, path or ".")
        return "\n".join([f"{count(len(rows), 'line')}:", *(row[:240] for row in rows[:80])])

    def history(self, commit: str = "", path: str = "", line: int = 0) -> str:
        """Show a commit's diff, perhaps of one path. Or list the commits of a path or a line."""
        repository, base = self.harness.repository, self.harness.base
        if commit:
            if not repository.is_ancestor(commit, base):
                raise BadInput("That is no commit of this history.")
            found = describe(repository, repository.resolve(commit), "")
            files = found.diff.split("diff --git ")[1:]
            diff = "".join(file for file in files if path in file.partition("\n")[0])
            return f"{found.commit.subject}\nIt changes {', '.join(found.paths[:40])}\n{diff}"
        if line:
            commits = line_history(repository, base, path, line, line)
        else:
            commits = repository.log("--max-count=30", base, "--", path or ".")
        return "\n".join(f"{one.id[:10]} {one.subject}" for one in commits) or "No commit."

    def values(self, path: str, line: int, expressions: tuple[str, ...] = ()) -> str:
        """Run the failing tests, and show these expressions, or the locals, before a line runs."""
        code = _VALUES.format(expressions=list(expressions))
        seen = self._run((), Probe(path=path, line=line, code=code, limit=10)).observations
        rows = (f"{one.test}: {one.error or json.dumps(one.value)}" for one in seen)
        return "\n".join(rows) or "The failing tests do not reach that line."

    def edit(self, path: str, old: str, new: str) -> str:
        """Replace a text that occurs once in a file."""
        path = posixpath.normpath(path)
        file = self._source.or_empty(path)
        text = file.text if file.text.endswith("\n") or not file.text else f"{file.text}\n"
        starts = [at.start() for at in re.finditer(f"(?={re.escape(old)})", text)]
        # `x = 1` is meant as a whole line, rather than as the end of `max = 1`.
        starts = [at for at in starts if not at or text[at - 1] == "\n"] or starts
        if len(starts) != 1:
            raise BadInput(
                f"The old text occurs {len(starts)} times in {path}. Copy whole lines exactly, "
                "with their indentation, and enough of them to be unique."
            )
        return self.write(path, text[: starts[0]] + new + text[starts[0] + len(old) :])

    def write(self, path: str, text: str) -> str:
        """Create a file, or replace all of it."""
        path = posixpath.normpath(path)
        file = self._source.or_empty(path)
        self.check_place(path)
        if text.count(MARK) > file.text.count(MARK):
            raise BadInput(f"Leave the lines that show {MARK} out of your edits.")
        self.files[path] = file.patched(file.edits_to(text))
        return f"{path} is written."

    def run_tests(self, tests: tuple[str, ...] = ()) -> str:
        """Run pytest node ids or files with your edits, in a sandbox. By default, the failing."""
        found = self._run(tests)
        statuses = [result.status for result in found.results]
        counts = ", ".join(f"{statuses.count(one)} {one}" for one in sorted(set(statuses)))
        shown = (f"{described(f)}\n{f.output[-1500:]}" for f in found.failures[:_MOST_FAILURES])
        return "\n\n".join([counts or "No test ran: name one that exists.", *shown])

    def verify(self) -> str:
        """Ask the gate what it finds in your edits so far, without handing them in."""
        return self._judged()[1]

    def submit(self, cause: str = "", fix: str = "", title: str = "") -> str:
        """Hand in your edits, with a sentence each on cause and fix, and a short commit subject."""
        self._said = (self.clean(title), self.clean(cause), self.clean(fix))
        self.accepted, answer = self._judged(is_final=True)
        return answer

    def give_up(self, reason: str) -> str:
        """End without a patch, and tell the maintainers what you found."""
        raise Ended(f"it gave up, and says: {self.clean(reason)[:1000].rstrip('. ')}")

    def check_place(self, path: str) -> None:
        if path in self.harness.source or path in self.files:
            return
        if not may_create(path, [*self.harness.repository.entries(self.harness.base), *self.files]):
            raise Rejected(f"No file can be made at {path!a}: name one from the repository's root.")

    def _clean_lines(self, path: str) -> list[str]:
        """A private key spans lines, so a file is redacted whole and not only the part shown."""
        file = self._source[path]
        text = self.clean(file.text)
        return file.lines if text == file.text else text.splitlines(keepends=True)

    @property
    def _source(self) -> Source:
        return self.harness.source.with_files(self.files)

    def _run(self, tests: tuple[str, ...], *probes: Probe) -> Findings:
        lab = BaseLab(self.harness, self.assignment.goal)
        return lab.run(changes_of(self.files), tests, probes)

    def _judged(self, *, is_final: bool = False) -> tuple[Accepted, str]:
        fixer, candidate = self.meter.fixer, None
        try:
            base = self.harness.source
            for path, data in self.files.items():
                old = base.or_empty(path).data
                if any(data.count(s.encode()) > old.count(s.encode()) for s in self._secrets):
                    raise Rejected("It holds a secret of this machine.")
            candidate = candidate_of(base, self.files, fixer, *self._said)
            return self.assignment.judge(candidate)
        # An edit may keep pytest from starting: that is its own fault, not the machine's.
        except (Rejected, Obstacle) as why:
            if is_final:
                diff = self.clean(candidate.diff) if candidate else ""
                title = candidate.steps[0].title if candidate else ""
                self.objection = self.clean(str(why))
                rejection = Rejection(fixer=fixer, why=self.objection, title=title, diff=diff)
                self._search.rejected.insert(0, rejection)
                self.spend_round(f"The last patch was rejected: {self.objection}")
            raise Rejected(f"The patch is rejected, and your edits stay in place. {why}") from None


def schemas(toolbox: Toolbox[Any]) -> list[dict[str, Any]]:
    """In the form of the OpenAI API."""
    tools = [getattr(toolbox, name) for name in ALL]
    return [
        {
            "type": "function",
            "function": {
                "name": tool.__name__,
                "description": tool.__doc__,
                "parameters": TypeAdapter(tool).json_schema(),
            },
        }
        for tool in tools
    ]


def manual(names: tuple[str, ...]) -> str:
    def entry(tool: Callable[..., str]) -> str:
        _, *parameters = inspect.signature(tool).parameters.values()
        words = (
            p.name + "[]" * (p.default == ()) + "?" * (p.default != p.empty) for p in parameters
        )
        return f"- {tool.__name__}({', '.join(words)}): {tool.__doc__}"

    return "\n".join(entry(getattr(Toolbox, name)) for name in names)
