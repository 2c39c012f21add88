"""Passes the flag that makes a function rebuild its mask."""

import ast
import re
from collections.abc import Iterator

from fixers.analysis.tree_masks.survey import Place, Sighting
from fixers.problem import Failure
from fixers.source import Source
from fixers.syntax.calls import add_argument, argument, parameters
from fixers.syntax.names import last_name
from fixers.tree_mask.attributes import CONSTRUCTORS
from fixers.tree_mask.rewrite import Mend, names_in


def forcing(
    sightings: list[Sighting], source: Source, places: list[Place], failure: Failure
) -> Iterator[Mend]:
    """Pass the flag that makes a function rebuild, at a call that follows a change of tree."""
    for place in dict.fromkeys(sighting.place for sighting in sightings):
        builder = place.function(source)
        tested = names_in(*(node.test for node in ast.walk(builder) if isinstance(node, ast.If)))
        defaults = {name: d for name, d in parameters(builder).items() if name != "self"}
        flags = [
            n for n, d in defaults.items() if n in tested and getattr(d, "value", None) is False
        ]
        calls = [
            (source[other.path], other, node)
            for other in places
            for node in ast.walk(other.function(source))
            if isinstance(node, ast.Call)
            and last_name(node) == builder.name
            and node.lineno in failure.executed[other.path]
        ]
        # A flag set in a function that also sets something is set once for each change.
        calls.sort(
            key=lambda call: (
                not re.search(r"self\.\w+(\.\w+)* = ", call[0].code(call[1].function(source)))
            )
        )
        for flag in flags:
            for file, caller, call in calls:
                given = argument(call, flag, list(defaults).index(flag))
                name = caller.function(source).name
                if name not in CONSTRUCTORS and (given is None or isinstance(given, ast.Constant)):
                    yield Mend(
                        title=f"Force the tree mask's rebuild in {name}",
                        cause=f"`{name}` calls `{builder.name}` for a new tree without `{flag}`",
                        fix=f"Pass `{flag}=True` there.",
                        edits=[
                            file.replace(given, "True")
                            if given
                            else add_argument(file, call, f"{flag}=True")
                        ],
                        place=caller,
                        subject=None,
                    )
