"""Draws a tree beside its mask, with the wrong cells marked."""

from collections.abc import Iterator

from fixers.analysis.tree_masks.masks import Fit
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.analysis.tree_masks.trees import DraftTree
from fixers.proposal import Exhibit

_MOST_NODES = 72
_MOST_INDENT = 36
_CELLS = {(1, 1): "#", (0, 0): ".", (1, 0): "X", (0, 1): "o"}


def _outline(tree: DraftTree) -> Iterator[tuple[int, str]]:
    """Each node with its label, depth first."""
    pending = [(node, "", "") for node in reversed(range(len(tree))) if tree.parents[node] < 0]
    while pending:
        node, stem, twig = pending.pop()
        yield node, f"{(stem + twig)[-_MOST_INDENT:]}{node}"
        stem += {"": "", "├─": "│ ", "└─": "  "}[twig]
        children = [child for child, parent in enumerate(tree.parents) if parent == node]
        pending += [(c, stem, "└─" if c == children[-1] else "├─") for c in reversed(children)]


def _row(fit: Fit, node: int) -> str:
    if fit.view.kind == "offsets":
        found, depth = fit.rows[node], fit.tree.depths[node]
        return f"offset {found}" + ("" if found == depth else f"  X should be {depth}")
    row, columns = fit.rows[node], range(min(len(fit.tree), _MOST_NODES))
    cells = (_CELLS[row >> c & 1, fit.tree.closure[node] >> c & 1] for c in columns)
    return (" " if len(columns) <= 16 else "").join(cells)


def drawing(seen: SeenMask) -> Exhibit:
    fit = seen.fit
    if fit is None:
        assert seen.earlier
        # The mask has another size: any rows that it lacks are drawn as closed.
        rows = (*seen.earlier.rows, *[0] * len(seen.tree))
        fit = Fit(seen.earlier.view._replace(rows=rows), seen.tree)
    labels = list(_outline(fit.tree))[:_MOST_NODES]
    width = max(len(label) for _, label in labels)
    lines = [f"{label:<{width}}  {_row(fit, node)}" for node, label in labels]
    if len(fit.tree) > _MOST_NODES:
        lines.append(f"({len(fit.tree) - _MOST_NODES} more nodes are not drawn)")
    if fit.view.kind != "offsets":
        lines += [
            "",
            "Columns are nodes from 0.  # open  . closed  X wrongly open  o wrongly closed",
        ]
    return Exhibit(title="The tree, and each node's row before the fix", text="\n".join(lines))
