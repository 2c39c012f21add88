"""A quick stand-in for the lab, which runs tiny repositories in this process.

It really imports and traces the code, but has no pytest, no git, no sandbox and no gate. A test
that uses it shows what a fixer proposes, not that the gate accepts the patch.
"""

import json
import sys
import traceback
from contextlib import contextmanager
from importlib.machinery import ModuleSpec

from fixers.lab import Commit, Culprit, Evaluation, Findings, Observation, Result
from fixers.problem import Failure, Frame, Raised, Value
from fixers.source import Source

TEST = "test_it.py"


class Importer:
    def __init__(self, source):
        self.source, self.loaded = source, []

    def find_spec(self, name, path=None, target=None):
        stem = name.replace(".", "/")
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            if file in self.source:
                return ModuleSpec(name, self, origin=file, is_package=file != f"{stem}.py")
        return None

    def create_module(self, spec):
        self.loaded.append(spec.name)

    def exec_module(self, module):
        path = module.__spec__.origin
        exec(compile(self.source[path].text, path, "exec"), vars(module))


@contextmanager
def importable(source):
    importer = Importer(source)
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        for name in importer.loaded:
            sys.modules.pop(name, None)


class Run:
    """One traced test."""

    def __init__(self, source, test, probes):
        self.source, self.test, self.probes = source, test, probes
        self.executed, self.observations, self.failure = {}, [], None
        self.probe_names = {}
        tracer = sys.gettrace()
        with importable(source):
            sys.settrace(self.trace)
            try:
                getattr(__import__("test_it"), test.partition("::")[2])()
            except Exception as error:
                sys.settrace(None)
                self.failure = self.describe(error)
            finally:
                sys.settrace(tracer)

    def trace(self, frame, event, arg):
        path, line = frame.f_code.co_filename, frame.f_lineno
        if path not in self.source:
            return None
        self.executed.setdefault(path, set()).add(line)
        for number, probe in enumerate(self.probes):
            lines = [line] if event == "line" else [n for *_, n in frame.f_code.co_lines()]
            is_inner = event != "line" and frame.f_code.co_name.endswith(("comp>", "expr>"))
            if (probe.path, probe.when) == (path, event) and probe.line in lines and not is_inner:
                if not (names := self.probe_names.setdefault(number, {})):
                    exec(probe.code, names)
                stack = self.frames(list(traceback.walk_stack(frame))[::-1])
                if (value := names["probe"](frame, arg)) is None:
                    continue
                self.observations.append(
                    Observation(
                        probe=number,
                        test=self.test,
                        value=json.loads(json.dumps(value)),
                        stack=[f for f in stack if f.in_repository],
                    )
                )
        return self.trace

    def frames(self, stack):
        return [
            Frame(
                path=frame.f_code.co_filename,
                line=line,
                function=frame.f_code.co_qualname,
                in_repository=(is_own := frame.f_code.co_filename in self.source),
                locals={k: self.value(v) for k, v in frame.f_locals.items()} if is_own else {},
            )
            for frame, line in stack
        ]

    def value(self, value):
        kind = type(value)
        home = getattr(getattr(sys.modules.get(kind.__module__), "__spec__", None), "origin", None)
        text = repr(value) if isinstance(value, str | int | type) else ""
        if kind.__name__ == "Tensor":
            text = f"tensor(shape={tuple(value.shape)}, dtype={value.dtype})"
        return Value(
            type=f"{kind.__module__}.{kind.__qualname__}",
            text=text,
            defined_in=home if home in self.source else None,
        )

    def describe(self, error):
        frames = self.frames(traceback.walk_tb(error.__traceback__))
        raised = Raised(type=type(error).__name__, message=str(error), frames=frames)
        own = [frame for frame in frames if frame.in_repository] or frames
        return Failure(
            test=self.test,
            phase="call",
            chain=(raised,),
            signature=f"{raised.type} {own[-1].path} {own[-1].function} {raised.message}",
            executed={path: sorted(lines) for path, lines in self.executed.items()},
        )


class QuickLab:
    """`trees` are the commits, oldest first. The second one is the culprit."""

    def __init__(self, trees, source=None, subject=""):
        self.subject = subject
        self.trees, self.source, self.declined = trees, source or Source.of(trees[-1]), []

    def trial(self, edits=(), tests=(), probes=()):
        source = self.source.after(edits)
        names = [getattr(node, "name", "") for node in source[TEST].tree.body]
        chosen = [name for name in names if name.startswith("test")] if tests else ["test_it"]
        runs = [Run(source, f"{TEST}::{name}", probes) for name in chosen]
        return Findings(
            results=[
                Result(
                    test=run.test, status="failed" if run.failure else "passed", failure=run.failure
                )
                for run in runs
            ],
            observations=[seen for run in runs for seen in run.observations],
        )

    def trials(self, rivals):
        return [self.trial(edits) for edits in rivals]

    def evaluate(self, code, edits=()):
        with importable(self.source.after(edits)):
            try:
                exec(code, names := {})
            except Exception as error:
                return Evaluation(error=repr(error))
        return Evaluation(value=names["result"])

    def commit(self, n):
        return Commit(
            id=str(n),
            parent=str(n - 1) if n else None,
            subject=self.subject,
            author="",
            email="",
            time=n,
        )

    def culprit(self):
        if len(self.trees) == 1:
            return None
        before, after = self.trees[:2]
        paths = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
        return Culprit(commit=self.commit(1), paths=paths, diff="", evidence="")

    def old_warnings(self):
        return []

    def text_at(self, commit, path):
        return self.trees[int(commit)].get(path)

    def history(self, path, first_line, last_line):
        texts = [None, *(tree.get(path) for tree in self.trees)]
        return [self.commit(n) for n in range(len(self.trees)) if texts[n] != texts[n + 1]][::-1]

    def is_ancestor(self, older, newer):
        return int(older) <= int(newer)

    def rejections(self):
        return []

    def decline(self, reason):
        self.declined.append(reason)
