"""Every edit follows a rename, a move or a new signature, and no use of the old form is left."""

from fixers.analysis.references.successors import Versions
from fixers.drift.uses import leaf
from workers.verify.alignment import Difference
from workers.verify.context import RunContext, StaticContext
from workers.verify.support.following.calls import follows_await, follows_keyword
from workers.verify.support.following.edits import PatchEdits, read_edits, versions_of
from workers.verify.support.following.names import follows_move, follows_name, has_broken_use
from workers.verify.support.following.overrides import goes_with, renamed_override

_MOST_SHOWN = 3


def support(context: RunContext) -> str | None:
    return sentence(context, versions_of(context))


def sentence(context: StaticContext, versions: Versions) -> str | None:
    """`support`, for a caller with no runs. `versions` gives the older versions of a file."""
    patch = read_edits(context, versions)
    if patch is None:
        return None
    overrides = {edit: found for edit in patch.edits if (found := renamed_override(patch, edit))}
    if any(has_broken_use(patch, one.old) for one in overrides.values()):
        return None
    steps = [f"`{one.base.name}` from `{one.old}` to `{one.new}`" for one in overrides.values()]
    for edit in (edit for edit in patch.edits if edit not in overrides):
        if not any(goes_with(patch, one, edit) for one in overrides.values()):
            if (step := _step(patch, edit)) is None:
                return None
            steps.append(step)
    for file, old, new in patch.repointed:
        # `import new as old` brings the old name back.
        is_alias = leaf(old) != leaf(new) and patch.interface.before.named(new, file.new)
        if is_alias or (step := follows_move(patch, file.new, old, new)) is None:
            return None
        steps.append(step)
    steps = list(dict.fromkeys(steps))
    more = f", and {len(steps) - _MOST_SHOWN} more" if len(steps) > _MOST_SHOWN else ""
    told = f"{', '.join(steps[:_MOST_SHOWN])}{more}"
    return (
        f"The patch only follows {told}, and no use of the old form was found." if steps else None
    )


def _step(patch: PatchEdits, edit: Difference) -> str | None:
    kinds = (follows_name, follows_keyword, follows_await)
    return next(filter(None, (follows(patch, edit) for follows in kinds)), None)
