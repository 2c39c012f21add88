"""Seeds a flaky test, where settings ask for it. That hides the failure, so it is a draft."""

import ast
from dataclasses import replace

from fixers.node_ids import file_of, function_name
from fixers.proposal import Edit, Kind, Proposal
from fixers.source import Source
from fixers.syntax.names import Function
from workers.repair.candidate import Candidate
from workers.repair.measure.flakiness import Rate
from workers.repair.report import Rejection
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.walk import Search
from workers.repair.stop import Rejected
from workers.trials.goal import Goal

_SEEDERS = {
    "torch": "torch.manual_seed({seed})",
    "numpy": "numpy.random.seed({seed})",
    "random": "random.seed({seed})",
}


def seeded(goal: Goal, rate: Rate, search: Search) -> ProvedPatch | None:
    harness = search.harness
    ran = harness.run(harness.attempt(goal)).imported
    used = [
        name
        for name in _SEEDERS
        if any(
            f"import {name}".encode() in harness.source.read(p) for p in ran if p in harness.source
        )
    ]
    for module, seed in [(m, s) for m in used for s in rate.passing[:3]]:
        edits = _seeding(goal.failure.test, module, seed, harness.source)
        if not edits:
            return None
        candidate = Candidate(harness.source).then(_proposal(goal, rate, module, edits))
        runs = harness.run_all(
            [harness.attempt(goal, candidate.changes, seeds=(*rate.failing, *rate.passing))]
        )
        if any(map(goal.shortfall, runs)):
            continue
        try:
            return search.gate.prove(candidate, replace(goal, failing_seeds=rate.failing))
        except Rejected as why:
            search.rejected.append(Rejection(fixer="seed", why=str(why), diff=candidate.diff))
    return None


def _seeding(test: str, module: str, seed: int, source: Source) -> list[Edit]:
    """Edits that seed one generator at the top of the test function."""
    file, name = source[file_of(test)], function_name(test)
    functions = [node for node in file.parents if isinstance(node, Function) and node.name == name]
    if len(functions) != 1:
        return []
    (function,) = functions
    first = function.body[bool(ast.get_docstring(function)) and len(function.body) > 1]
    aliases = [
        alias.asname or module
        for statement in getattr(file.tree, "body", ())
        if isinstance(statement, ast.Import)
        for alias in statement.names
        if alias.name == module
    ]
    call = _SEEDERS[module].format(seed=seed).replace(module, next(iter(aliases), module), 1)
    lines = [call] if aliases else [f"import {module}", call]
    text = "".join(f"{file.indent(first.lineno)}{line}\n" for line in lines)
    return [file.replace_lines(first.lineno, first.lineno - 1, text)]


def _proposal(goal: Goal, rate: Rate, module: str, edits: list[Edit]) -> Proposal:
    return Proposal(
        fixer="seed",
        kind=Kind.SEED,
        title="Seed a flaky test",
        root_cause=f"`{goal.failure.test}` depends on the unseeded generator of `{module}`.",
        fix="Seed that generator at the start of the test.",
        edits=tuple(edits),
        doubts=(f"The seed hides a failure that shows in {rate.text}.",),
    )
