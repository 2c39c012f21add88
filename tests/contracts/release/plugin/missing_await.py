"""A fixer from another package. Install it beside repair-bot: `pip install examples/plugin`."""

import ast

from fixers.problem import Failure
from fixers.proposal import Kind, Proposal


class MissingAwait:
    """Awaits a coroutine that was used as if it were its result."""

    name = "missing-await"
    kind = Kind.PATTERN

    def propose(self, problem, source, lab):
        if not isinstance(problem, Failure) or "coroutine" not in problem.cause.message:
            return
        for frame in problem.frames[:1]:
            file = source[frame.path]
            function = file.function_at(frame.line)
            for node in ast.walk(function) if isinstance(function, ast.AsyncFunctionDef) else ():
                name = file.code(node.targets[0]) if isinstance(node, ast.Assign) else None
                if name in frame.locals and frame.locals[name].type == "builtins.coroutine":
                    call = file.code(node.value)
                    yield Proposal(
                        fixer=self.name,
                        title=f"Await `{name}` in `{function.name}`",
                        root_cause=f"`{call}` gives a coroutine, which was never awaited.",
                        fix="Await it.",
                        edits=(file.replace(node.value, f"await {call}"),),
                    )
