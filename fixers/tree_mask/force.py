"""Passes the flag that makes a function rebuild its mask."""

import ast
import re
from collections.abc import Iterator
from itertools import product

from fixers.analysis.nodes import nodes_in, variable_names
from fixers.analysis.tree_masks.failing_run import FailingRun
from fixers.analysis.tree_masks.replay import ReplayTarget
from fixers.syntax.calls import add_argument, argument, parameters
from fixers.syntax.names import last_name
from fixers.tree_mask.attributes import CONSTRUCTORS
from fixers.tree_mask.rewrite import MaskPatch


def force_patches(run: FailingRun) -> Iterator[MaskPatch]:
    """Pass the flag that makes a function rebuild, at a call that follows a change of tree."""
    source = run.source
    for place in dict.fromkeys(seen.place for seen in run.stale):
        builder = place.function(source)
        tested = variable_names(*(node.test for node in nodes_in(builder, ast.If)))
        defaults = {name: d for name, d in parameters(builder).items() if name != "self"}
        flags = [
            n for n, d in defaults.items() if n in tested and getattr(d, "value", None) is False
        ]
        calls = [
            (caller, call)
            for caller in run.places
            for call in nodes_in(caller.function(source), ast.Call)
            if last_name(call) == builder.name and call.lineno in run.failure.executed[caller.path]
        ]
        # A caller that also sets an attribute comes first: it runs once for each change.
        calls.sort(key=lambda pair: not re.search(r"self\.\w+(\.\w+)* = ", pair[0].code(source)))
        for flag, (caller, call) in product(flags, calls):
            given = argument(call, flag, list(defaults).index(flag))
            file, name = source[caller.path], caller.function(source).name
            if name in CONSTRUCTORS or (given and not isinstance(given, ast.Constant)):
                continue
            edit = (
                file.replace(given, "True") if given else add_argument(file, call, f"{flag}=True")
            )
            yield MaskPatch(
                title=f"Force the tree mask's rebuild in {name}",
                cause=f"`{name}` calls `{builder.name}` for a new tree without `{flag}`",
                fix=f"Pass `{flag}=True` there.",
                edits=[edit],
                target=ReplayTarget(caller, None),
            )
