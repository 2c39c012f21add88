"""Every edit follows a rename, a move or a new signature, and no use of the old form is left."""

from fixers.analysis.references.successors import Versions
from workers.verify.alignment import Difference
from workers.verify.context import RunContext, StaticContext
from workers.verify.support.following.calls import follows_await, follows_keyword
from workers.verify.support.following.names import follows_move, follows_name, has_broken_use
from workers.verify.support.following.overrides import goes_with, renamed_override
from workers.verify.support.following.reading import Reading, read, versions_of

_MOST_SHOWN = 3


def support(context: RunContext) -> str | None:
    return sentence(context, versions_of(context))


def sentence(context: StaticContext, versions: Versions) -> str | None:
    reading = read(context, versions)
    if reading is None:
        return None
    overrides = {
        edit: found for edit in reading.edits if (found := renamed_override(reading, edit))
    }
    if any(has_broken_use(reading, one.old) for one in overrides.values()):
        return None
    steps = [f"`{one.base.name}` from `{one.old}` to `{one.new}`" for one in overrides.values()]
    for edit in (edit for edit in reading.edits if edit not in overrides):
        if not any(goes_with(reading, one, edit) for one in overrides.values()):
            if (step := _step(reading, edit)) is None:
                return None
            steps.append(step)
    for file, old, new in reading.repointed:
        # `import new as old` brings the old name back.
        is_alias = old.rpartition(".")[2] != new.rpartition(".")[
            2
        ] and reading.interface.before.named(new, file.new)
        if is_alias or (step := follows_move(reading, file.new, old, new)) is None:
            return None
        steps.append(step)
    steps = list(dict.fromkeys(steps))
    more = f", and {len(steps) - _MOST_SHOWN} more" if len(steps) > _MOST_SHOWN else ""
    told = f"{', '.join(steps[:_MOST_SHOWN])}{more}"
    return (
        f"The patch only follows {told}, and no use of the old form was found." if steps else None
    )


def _step(reading: Reading, edit: Difference) -> str | None:
    kinds = (follows_name, follows_keyword, follows_await)
    return next(filter(None, (follows(reading, edit) for follows in kinds)), None)
