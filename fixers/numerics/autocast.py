"""Takes a product out of autocast, which computes it in half precision whatever it is given."""

import ast
from collections.abc import Iterator
from textwrap import indent

from fixers.analysis.nodes import variable_names
from fixers.analysis.numbers.comparison import SideBySide, ancestors
from fixers.analysis.numbers.steps import HALF, Step
from fixers.numerics.runs import RecordedRun
from fixers.proposal import Edit, Proposal
from fixers.syntax.imports import spelling

_MOST_TRIALS = 3


def exemptions(run: RecordedRun) -> Iterator[Proposal]:
    if not any(map(_is_autocast, run.steps)):
        return
    first = SideBySide(run.steps, run.run("wide")[0]).first
    causes = [] if first is None else [run.steps[at] for at in ancestors(run.steps, first)]
    results = {step.key: step.dtype for step in run.steps if step.is_outer}
    for step in [step for step in reversed(causes) if _is_autocast(step)][:_MOST_TRIALS]:
        after = run.after([edit]) if (edit := _exempted(run, step)) else None
        if not (edit and after and after.passed):
            continue
        if all(results.get(s.key, s.dtype) == s.dtype for s in after.steps if s.is_outer):
            yield Proposal(
                fixer="numerics",
                title="Keep a product in float32 under autocast",
                root_cause=f"Autocast computes `{step.name}` at `{step.path}:{step.line}` in "
                f"{step.dtype}, though its operands are float32.",
                fix="Switch autocast off for that statement.",
                edits=(edit,),
                notes=("The test gets its results in the same types as before.",),
            )


def _is_autocast(step: Step) -> bool:
    types = [one.dtype for one in step.inputs]
    return step.dtype in HALF and len(types) > 1 and set(types) == {"float32"}


def _exempted(run: RecordedRun, step: Step) -> Edit | None:
    if (node := run.node(step)) is None:
        return None
    file = run.source[step.path]
    statement, autocast = file.statement_of(node), spelling(file, node, "torch.autocast")
    earlier = (run.steps[at] for at in ancestors(run.steps, run.steps.index(step)))
    codes = (one.code for s in earlier if s.key[:2] == step.key[:2] for one in s.inputs)
    tensor = next((code for code in codes if code in variable_names(node)), None)
    if not (autocast and tensor and isinstance(statement, ast.Assign | ast.Return)):
        return None
    code = indent(file.indent(statement.lineno) + file.code(statement), "    ")
    return file.replace(statement, f"with {autocast}({tensor}.device.type, enabled=False):\n{code}")
