"""The fixer: see what the product gives, write it where the old value stands, and run again."""

from collections.abc import Iterator

from fixers.expectation.doctests import doctest_updates, is_doctest
from fixers.expectation.observe import Mismatch, Observer, is_assertion, rewrites, site_of
from fixers.expectation.outcomes import new_outcome
from fixers.expectation.snapshots import snapshot_updates, update_option
from fixers.expectation.updates import Update, updates_for
from fixers.expectation.write_up import paths_of, proposal
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Kind, Proposal
from fixers.source import Source
from fixers.syntax.declining import Decline
from fixers.wording import quoted

_MOST_ROUNDS = 60


class Expectation:
    """Updates what a test expects to the exact new value, after a change that was meant.

    It runs the failing tests, sees both sides of the comparison that fails, and follows the
    expected one back to where it is written: through variables, constants, fixtures, a helper's
    arguments and the rows of a table, to a literal or a golden file. It also updates the type and
    pattern of an exception or a warning, a mock's arguments and a doctest's output, and has
    syrupy or inline-snapshot update a snapshot. It goes on until the tests pass.

    Where the outcome changed in kind, it rewrites the statement: a call that the culprit's own
    `raise` now refuses, a call that no longer raises, a flag that turned round, a keyword that is
    gone. Only a person can pick such a patch, with `--intended`.

    It never changes a tolerance or removes a row, and removes an assertion only with the result
    that it looked at. It leaves alone a test that compares with a reference or expects its own
    input back, a crash, and a value that would not stay the same. Its patch is always a draft.
    """

    name = "expectation"
    kind = Kind.EXPECTATION

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure) or problem.phase not in ("call", "setup", "teardown"):
            return
        try:
            yield _new_values(problem, source, lab)
        except Decline as why:
            if rewritten := new_outcome(problem, source, lab):
                yield rewritten
            else:
                lab.decline(str(why))


def _new_values(failure: Failure, source: Source, lab: Lab) -> Proposal:
    if "DID NOT RAISE" in failure.chain[0].message:
        raise Decline("The product no longer raises, and only removing the check would do.")
    found = site_of(failure, source)
    if is_doctest(failure):
        return _at_once(list(doctest_updates(source, lab)), failure, source, lab)
    if found and (option := update_option(*found)):
        return _at_once(list(snapshot_updates(option, found[0], source, lab)), failure, source, lab)
    if found:
        return _in_rounds(failure, source, lab)
    if is_assertion(failure):
        raise Decline("The assertion checks a condition, and holds no value to update.")
    raise Decline("The test ends in an error that it does not look for at all.")


def _at_once(updates: list[Update], failure: Failure, base: Source, lab: Lab) -> Proposal:
    if not updates:
        raise _nothing_new(failure)
    edits = [edit for update in updates for edit in update.edits]
    if not lab.trial(edits, seed=1).passed:
        raise Decline("The tests fail with the new output too: it may differ from run to run.")
    return proposal(updates, base, base.after(edits))


def _in_rounds(failure: Failure, base: Source, lab: Lab) -> Proposal:
    observer, source = Observer(lab, base), base
    observer.watch(failure, base)
    done: list[Update] = []
    tried: set[object] = set()
    for _ in range(_MOST_ROUNDS):
        findings, mismatches = observer.observe(source, paths_of(done))
        if not mismatches:
            break
        batch: list[Update] = []
        for mismatch in mismatches:
            if _attempt(mismatch) in tried:
                raise Decline(
                    f"The assertion at `{mismatch.site.place}` fails with the new value too: the "
                    "value differs from run to run, or other checks share the old one."
                )
            update = _chosen(updates_for(mismatch, source, done), mismatch, observer, source, done)
            # Of two that edit the same text, the second has its turn in the next run.
            if not any(_overlap(update, other) for other in batch):
                tried.add(_attempt(mismatch))
                batch.append(update)
        source = source.after(list(dict.fromkeys(e for update in batch for e in update.edits)))
        done += batch
    if not done:
        raise _nothing_new(failure)
    if findings.passed and not lab.trial(rewrites(base, source, paths_of(done)), seed=1).passed:
        raise Decline("The new value depends on the random seed, so it would not stay the same.")
    pairs = zip(lab.trial().results, findings.results, strict=False)
    notes = [f"`{a.test}` is now called `{b.test}`." for a, b in pairs if a.test != b.test]
    return proposal(done, base, source, notes)


def _nothing_new(failure: Failure) -> Decline:
    return Decline(f"No old and new value could be read from {quoted(failure.headline)}.")


def _attempt(mismatch: Mismatch) -> object:
    """An exception's type and its message are two expectations of one assertion."""
    return mismatch.key, mismatch.operands.get("is_type")


def _chosen(
    rivals: list[Update], mismatch: Mismatch, observer: Observer, source: Source, done: list[Update]
) -> Update:
    """Where the old value is written more than once, a run shows which one the assertion reads."""
    if len(rivals) == 1:
        return rivals[0]
    for rival in rivals:
        _, left = observer.observe(source.after(rival.edits), paths_of([*done, rival]))
        *place, visit = mismatch.key
        # An edit to an earlier row of a loop fails there, and so hides this one.
        if not any(list(m.key[:-1]) == place and m.key[-1] <= visit for m in left):
            return rival
    raise Decline(f"It is unclear where the value that `{mismatch.site.place}` expects is written.")


def _overlap(one: Update, other: Update) -> bool:
    return any(a.touches(b) for a in one.edits for b in other.edits)
