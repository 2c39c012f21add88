"""How well drafting pays."""

import numpy as np


def expected_tokens(rates):
    """Tokens gained in a round, given the chance of acceptance at each depth."""
    return 1 + float(np.cumproduct(rates).sum())


def speed_up(tokens, rounds):
    return tokens / rounds
