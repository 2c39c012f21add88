"""Repairs a snippet with both drift fixers, against a real interpreter but with no gate."""

import json
import subprocess
from pathlib import Path

from fixers.api_drift.fixer import ApiDrift
from fixers.lab import Evaluation, Findings, Result
from fixers.moved_name.fixer import MovedName
from fixers.problem import Failure
from fixers.source import Source
from workers.ruff import Ruff

APP = "app.py"


class Interpreter:
    def __init__(self, python, *folders):
        command = [python, "-B", Path(__file__).with_name("interpreter.py"), *folders]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def run(self, code, as_text=True):
        print(json.dumps([code, as_text]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def failure(self, source):
        chain = self.run(source[APP].text).get("chain")
        return chain and Failure(test=APP, phase="call", chain=chain, signature="")

    def close(self):
        self.process.communicate()


class SnippetLab:
    def __init__(self, interpreter, source):
        self.interpreter, self.source, self.declined = interpreter, source, []

    def evaluate(self, code):
        answer = self.interpreter.run(code, as_text=False)
        assert "value" in answer, answer
        return Evaluation(value=answer["value"])

    def trial(self, edits=(), probes=()):
        failure = self.interpreter.failure(self.source.after(edits))
        status = "failed" if failure else "passed"
        return Findings(results=[Result(test=APP, status=status, failure=failure)])

    def old_warnings(self):
        return []

    def lint_fixes(self, path, rules):
        file = self.source[path]
        return file.edits_to(Ruff(self.source, path).fixed(file.text, rules))

    def decline(self, reason):
        self.declined.append(reason)


def proposals(interpreter, source, failure=None):
    """What the fixers offer, and why they declined. They must never both answer."""
    failure = failure or interpreter.failure(source)
    assert failure, "the snippet does not fail"
    lab = SnippetLab(interpreter, source)
    moved, changed = (list(f().propose(failure, source, lab)) for f in (MovedName, ApiDrift))
    assert not (moved and changed)
    return moved + changed, lab.declined


def repaired(interpreter, source, depth=3):
    """The first tree in which the snippet runs, and the proposals that led to it."""
    for proposal in proposals(interpreter, source)[0] if depth else ():
        after = source.after(proposal.edits)
        if not interpreter.failure(after):
            return after, [proposal]
        if onward := repaired(interpreter, after, depth - 1):
            return onward[0], [proposal, *onward[1]]
    return None


def snippet(code, **others):
    return Source.of({APP: code, **{f"{name}.py": text for name, text in others.items()}})
