"""Computes in float32 what overflows, or loses its digits, in half precision."""

import ast
import re
from collections.abc import Iterable, Iterator

from fixers.analysis.numbers.comparison import ROUNDING, SideBySide, ancestors
from fixers.analysis.numbers.divergence import first_divergence
from fixers.analysis.numbers.steps import HALF, Step
from fixers.numerics.narrowing import narrowed
from fixers.numerics.runs import RecordedRun, namesake
from fixers.numerics.widening import call_on, widened
from fixers.proposal import Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.calls import keyword
from fixers.syntax.imports import spelling
from fixers.syntax.names import Function, last_name, qualified
from fixers.syntax.words import title
from fixers.wording import listed

_MOST_PLACES = 3
# Less than this is what half precision costs anyway: the test's limit may be what is wrong.
_ROUNDINGS = 4
# A little more input overflows float32 too.
_EXPONENTIAL = {"exp", "exp2", "expm1", "prod", "cumprod", "cosh", "sinh"}
_WIDE = re.compile(r"\.(float|double)\(\)|float(32|64)")


def widenings(base: RecordedRun) -> Iterator[Proposal]:
    if not any(step.dtype in HALF for step in base.steps):
        return
    run: RecordedRun | None = base
    places: list[Step] = []
    summary = ""
    while run and len(places) < _MOST_PLACES:
        pair = SideBySide(run.steps, run.run("wide")[0])
        first = _first_in_half(pair)
        if first is None or not _is_worth_widening(pair, first, run):
            break
        if found := first_divergence(pair, "a run in float32", run.source):
            summary = summary or found.summary
        places.append(step := run.steps[first])
        edits = _in_kernels(run) if step.is_result else widened(run, first)
        run = narrowed(run.after(edits), base.steps) if edits else None
        if run and run.passed:
            if why := _changed_type(run, base, places):
                base.lab.decline(why)
            elif twins := _also_narrowed(run, sorted(run.paths)):
                base.lab.decline(f"Computing in float32 would mend only half of the file. {twins}")
            else:
                yield _proposal(run, places, summary)
            return
    if places:
        base.lab.decline(
            f"Computing `{places[0].function}` in float32 does not cure the test "
            "with the types of its results kept."
        )
    elif edits := _in_kernels(base, only_if_narrowed=True):
        yield Proposal(
            fixer="numerics",
            title="Compute in float32 inside the kernel again",
            root_cause="The kernel computed in float32 before the culprit, and now does not.",
            fix="Compute in float32. `store` converts to the type of the output, which stays.",
            edits=tuple(edits),
        )


def _first_in_half(pair: SideBySide) -> int | None:
    """A rounded value may do its harm only later, in float32, as a position does in an angle."""
    steps, first = pair.steps, pair.first
    earlier = [] if first is None else ancestors(steps, first)[::-1]
    near = (at for at in earlier if steps[at].key[:2] == steps[earlier[0]].key[:2])
    return next((at for at in near if steps[at].dtype in HALF), first)


def _is_worth_widening(pair: SideBySide, first: int, run: RecordedRun) -> bool:
    step = pair.steps[first]
    if step.dtype not in HALF or step.name in _EXPONENTIAL or step.path not in run.source:
        return False
    worst = max(pair.errors.get(first, 0), pair.errors.get(pair.last or 0, 0))
    was_wide = step.function.rpartition(".")[2] in _narrowed_by_culprit(run, step.path)
    return was_wide or worst > _ROUNDINGS * ROUNDING[step.dtype]


def _narrowed_by_culprit(run: RecordedRun, path: str) -> list[str]:
    file, old = run.source[path], run.before_culprit(path)
    return [
        node.name
        for node in file.parents
        if old and isinstance(node, Function) and (was := namesake(node, file, old))
        if len(_WIDE.findall(old.code(was))) > len(_WIDE.findall(file.code(node)))
    ]


def _in_kernels(run: RecordedRun, *, only_if_narrowed: bool = False) -> list[Edit]:
    """A Triton kernel shows no steps. Its accumulators are widened, or else what it loads."""
    edits = []
    for path, lines in run.failure.executed.items():
        if path not in run.base or run.base.is_test(path) or path in run.paths:
            continue
        file = run.source[path]
        names = _narrowed_by_culprit(run, path) if "triton" in file.text else None
        for node in file.parents if names is not None else ():
            is_run = isinstance(node, Function) and node.body[-1].lineno in lines
            if is_run and (getattr(node, "name", "") in (names or ()) or not only_if_narrowed):
                edits += _in_kernel(file, node)
    return edits


def _in_kernel(file: SourceFile, kernel: ast.AST) -> list[Edit]:
    calls = [
        node
        for node in ast.walk(kernel)
        if isinstance(node, ast.Call) and "triton.language." in (qualified(file, node.func) or "")
    ]
    wide = spelling(file, kernel, "triton.language.float32") or ""
    types = (keyword(call, "dtype") for call in calls if last_name(call) in ("zeros", "full"))
    narrow = [t.value for t in types if t and not re.search("float32|int", file.code(t.value))]
    has_product = "dot" in map(last_name, calls)
    loads = [c for c in calls if last_name(c) == "load" and not has_product]
    bare = [call for call in loads if last_name(file.parents[call]) != "to"]
    return [
        *(file.replace(value, wide) for value in narrow),
        *(
            edit
            for call in ([] if narrow else bare)
            for edit in call_on(file, call, f".to({wide})")
        ),
    ]


def _changed_type(run: RecordedRun, base: RecordedRun, places: list[Step]) -> str | None:
    """If the culprit changed a result's type, only its author knows which one is to be kept."""
    olds = filter(None, (base.before_culprit(path) for path in sorted(run.paths)))
    if not (edits := [e for old in olds for e in base.source[old.path].edits_to(old.text)]):
        return None
    before = {step.key: step for step in base.after(edits).steps if step.is_result}
    for step in (s for s in run.steps if s.function in {place.function for place in places}):
        old = before.get(step.key, step)
        if old.dtype != step.dtype and [*old.scope.values()][:1] == [*step.scope.values()][:1]:
            return (
                f"`{step.function}` returned {old.dtype} before the culprit and {step.dtype} "
                "since, so it is not clear which type a repair must keep."
            )
    return None


def _also_narrowed(run: RecordedRun, paths: Iterable[str]) -> str | None:
    others = [
        name
        for path in paths
        if path in run.source and path.endswith(".py")
        for name in _narrowed_by_culprit(run, path)
        if not any(step.function.endswith(name) for step in run.steps)
    ]
    if not others:
        return None
    return f"The culprit also narrowed {listed(others)}, which this test does not run."


def _proposal(run: RecordedRun, places: list[Step], summary: str) -> Proposal:
    culprit, mended = run.lab.culprit(), [step.function for step in places]
    doubt = _also_narrowed(run, culprit.paths if culprit else ())
    return Proposal(
        fixer="numerics",
        title=title(f"Compute {listed(mended)} in float32", "Compute in float32"),
        root_cause=summary,
        fix=f"In {listed(mended)}, compute in float32 from there on.",
        edits=tuple(run.edits),
        doubts=(doubt,) if doubt else (),
        notes=(
            "The test gets its results in the same types as before.",
            "The widened values take twice the memory.",
        ),
    )
