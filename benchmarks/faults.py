"""Sends tickets through the real service under faults, on SQLite and on PostgreSQL with Redis.

A ticket is for a fixer, for an agent, has several causes, or is a patch to verify. Each fault
strikes at each stage once, and seeded random ones follow. Exits with 1 unless every ticket ends in
the one right outcome, with one comment for each job and one pull request for each bug, and no
process or scratch folder is left. Needs the test tools, and the right to make a mount namespace.
"""

import argparse
import math
import random
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.faults.faults import FAULTS, STAGES, faults_at
from tests.faults.launch import run_drill
from tests.faults.tickets import KINDS

ROUND = len(KINDS) + 1
COUNTS = ("tickets", "jobs", "pull requests", "lost leases", "retries", "handed back")

Plan = dict[str, Sequence[str | None]]
Ticket = tuple[str, int | None]
Tally = dict[str, Any]


def plans_for(setup: str, tickets: int, chance: random.Random) -> list[Plan]:
    faults = {stage: faults_at(setup, stage) for stage in STAGES}
    return [
        {stage: chance.sample(own, len(own)) for stage, own in faults.items()},
        {
            stage: chance.choices([*own, *[None] * 2 * len(own)], k=tickets)
            for stage, own in faults.items()
        },
    ]


def rounds_for(tickets: int, chance: random.Random) -> list[list[Ticket]]:
    """The kinds take turns. After the first round, a fifth ticket may share a bug, or pass."""
    rounds: list[list[Ticket]] = []
    for start in range(0, tickets, ROUND):
        own: list[Ticket] = [(kind, start + at) for at, kind in enumerate(KINDS)]
        last = chance.choice([start + len(KINDS), start, None]) if start else len(KINDS)
        rounds.append(chance.sample([*own, ("fixer", last)], ROUND)[: tickets - start])
    return rounds


def drill(folder: Path, setup: str, tickets: int, seed: int, minutes: float) -> Tally:
    chance = random.Random(f"{setup} {seed}")
    plans, rounds = plans_for(setup, tickets, chance), rounds_for(tickets, chance)
    aims = [(fault, stage) for stage in STAGES for fault in faults_at(setup, stage)]
    tally: Tally = run_drill(folder / setup, setup, plans, rounds, workers=2, seconds=60 * minutes)
    tally["struck"] = Counter(map(tuple, tally["struck"]))
    tally["missed"] = [aim for aim in aims if aim not in tally["struck"]]
    return tally


def print_tables(tallies: dict[str, Tally]) -> None:
    each = tallies.values()
    strikes = Table(f"Strikes ({' + '.join(tallies)})", *STAGES, box=None)
    for fault in FAULTS["postgresql"]:
        cells = (" + ".join(str(t["struck"][fault, stage]) for t in each) for stage in STAGES)
        strikes.add_row(fault, *cells)
    counts = Table("", *tallies, box=None)
    counts.add_row("faults", *(str(tally["struck"].total()) for tally in each))
    for kind in KINDS:
        counts.add_row(f"  on {kind} tickets", *(str(t["kinds struck"].get(kind, 0)) for t in each))
    for name in COUNTS:
        counts.add_row(name, *(str(tally[name]) for tally in each))
    for outcome in sorted({outcome for tally in each for outcome in tally["outcomes"]}):
        counts.add_row(f"ended {outcome}", *(str(t["outcomes"].get(outcome, 0)) for t in each))
    for name in ("missed", "violations"):
        counts.add_row(name, *(str(len(tally[name])) for tally in each))
    Console(markup=False).print(strikes, "", counts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tickets", type=int, default=200, help="shared among the setups")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=math.inf, help="then file no more tickets")
    parser.add_argument("--setup", choices=FAULTS, help="by default both, side by side")
    options = parser.parse_args()
    setups = [options.setup] if options.setup else list(FAULTS)
    folder, share = Path(tempfile.mkdtemp(prefix="faults-")), options.tickets // len(setups)
    with ThreadPoolExecutor() as pool:
        ran = pool.map(
            lambda setup: drill(folder, setup, share, options.seed, options.minutes), setups
        )
        tallies = dict(zip(setups, ran, strict=True))
    print_tables(tallies)
    wrong = [f"{setup}: {line}" for setup in setups for line in tallies[setup]["violations"]]
    if any(tally["missed"] for tally in tallies.values()):
        wrong.append("Some faults missed a stage: use more --tickets.")
    if wrong:
        print(*wrong, f"The logs are in {folder}.", sep="\n")
    else:
        shutil.rmtree(folder)
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
