"""Writes the loop that opens each node's ancestors, for each form of tree."""

from collections.abc import Callable

from fixers.analysis.tree_masks.survey import SeenMask

Cell = Callable[[str, str], str]
"""The statement that opens the cell at a row and a column."""


def unused(name: str, taken: set[str]) -> str:
    return next(n for n in (name, f"tree_{name}", f"draft_{name}", f"{name}_") if n not in taken)


def fill_loop(seen: SeenMask, cell: Cell, taken: set[str]) -> list[str]:
    """`taken` holds the names that the surrounding code still needs."""
    tree, name = seen.tree, seen.tree_name
    extra = len(seen.fit.tree) - len(tree) if seen.fit else 0
    node, ancestor = unused("node", taken), unused("ancestor", taken)

    if tree.form == "choices":
        paths = unused("paths", taken)
        rooted = extra == 0 and tree.root_mark == -1
        listed = f"[(), *map(tuple, {name})]" if rooted else f"[tuple(path) for path in {name}]"
        return [
            f"{paths} = {listed}",
            f"for {node}, path in enumerate({paths}):",
            "    for depth in range(len(path) + 1):"
            if rooted or tree.root_mark == 0
            else "    for depth in range(1, len(path) + 1):",
            f"        {cell(node, f'{paths}.index(path[:depth])')}",
        ]
    shift = {0: "", 1: " + 1", -1: " - 1"}[extra]
    start, count, step = [], f"len({name})", f"{name}[{ancestor}]"
    going = f"{ancestor} is not None" if tree.root_mark is None else f"{ancestor} >= 0"
    if tree.form != "parents":
        parent_of = unused("parent_of", taken)
        start, count = [f"{parent_of} = {_parent_table(seen)}"], f"len({parent_of}) + 1"
        step, going = f"{parent_of}.get({ancestor})", f"{ancestor} is not None"
    elif seen.tree_array.is_tensor:
        step = f"int({step})"
    rootless = extra == -1 or (tree.form == "parents" and tree.root_mark == 0)
    root = [f"    {cell(node + shift, '0')}"] if extra == 1 or (rootless and not extra) else []
    return [
        *start,
        *([cell("0", "0")] if extra == 1 else []),
        f"for {node} in range({'1, ' * (extra == -1)}{count}):",
        *root,
        f"    {ancestor} = {node}",
        f"    while {f'{ancestor} > 0' if rootless else going}:",
        f"        {cell(node + shift, ancestor + shift)}",
        f"        {ancestor} = {step}",
    ]


def _parent_table(seen: SeenMask) -> str:
    tree, name = seen.tree, seen.tree_name
    if tree.form == "edges":
        name += ".tolist()" * seen.tree_array.is_tensor
        return (
            f"{{child: parent for parent, child in {name}}}"
            if tree.root_mark == -1
            else f"dict({name})"
        )
    pairs = f"{name}.items()" if tree.keyed else f"enumerate({name})"
    return f"{{child: parent for parent, below in {pairs} for child in below}}"
