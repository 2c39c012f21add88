"""Repairs at the place where a run shows that the numbers go wrong."""

from collections.abc import Iterator
from itertools import chain, islice

from fixers.analysis.numbers.steps import is_numeric, mentions
from fixers.analysis.twins import with_twins
from fixers.lab import Lab
from fixers.numerics.autocast import exemptions
from fixers.numerics.fills import fills
from fixers.numerics.padding import trims
from fixers.numerics.precision import widenings
from fixers.numerics.runs import RecordedRun
from fixers.numerics.sentinels import clamps
from fixers.numerics.softmax import shifts
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.declining import Decline

# A wider type comes last, as it would also hide the other faults, for small inputs.
_REMEDIES = (clamps, trims, fills, shifts, exemptions, widenings)


class Numerics:
    """Mends overflow and lost digits in half precision, and a wrong value in masked places.

    It records the tensors of the failing test, in torch code and around Triton kernels.

    - A negative id in a lookup is clamped, if the function also compares it for a mask.
    - A product with a padded operand is cut back to the size before the padding.
    - A fill that the next reduction does not ignore, or that does not fit the type, gets the value
      from before the culprit, or the neutral one: minus infinity for a maximum or a softmax.
      A huge finite fill before a softmax stays finite.
    - A softmax that is written out, and overflows, subtracts its maximum first.
    - A product of float32 operands that autocast narrows is taken out of autocast.
    - The first operation that differs from a run in float32 is computed in float32, with the
      arithmetic that feeds it and its accumulator. The result is cast back to its type.

    Other functions of the file with the same code are mended too. If that fails, there is no patch.

    It undoes nothing, so what a culprit added stays. It does not widen for an error of a few
    roundings, unless the culprit took a cast away; nor where the culprit changed a result's type.
    """

    name = "numerics"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not (isinstance(problem, Failure) and is_numeric(problem)):
            return
        if mentions(problem, source, "torch") and problem.executed:
            run = RecordedRun(problem, lab, source, source)
            found = chain.from_iterable(remedy(run) for remedy in _REMEDIES)
            try:
                yield from (with_twins(one, source, problem) for one in islice(found, 1))
            except Decline as reason:
                lab.decline(str(reason))
