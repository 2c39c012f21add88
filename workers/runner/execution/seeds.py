"""How a run's seed maps to a hash seed.

Each seed gives `random`, NumPy and torch a state of their own. Each hash seed needs its own
fork server, so seeds below `FIRST_FRESH` alternate between two. Each later seed is its own.
"""

FIRST_FRESH = 1000
WARM_HASH_SEEDS = (1, 2)


def hash_seed(seed: int) -> int:
    """The `PYTHONHASHSEED` of a run, warm or cold."""
    return seed if seed >= FIRST_FRESH else WARM_HASH_SEEDS[seed % len(WARM_HASH_SEEDS)]


def fresh_seeds(count: int) -> tuple[int, ...]:
    """Seeds whose hash seeds differ from each other's and from those of the warm seeds."""
    return tuple(range(FIRST_FRESH, FIRST_FRESH + count))


def varied_seeds(count: int) -> tuple[int, ...]:
    """From 0 on. Every fourth is fresh, as only those vary the order of sets much."""
    return tuple(
        FIRST_FRESH + at if at % 4 == 3 or at >= FIRST_FRESH else at for at in range(count)
    )
