"""A draft tree, its ancestor closure, and the ways in which projects write one down."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

Form = Literal["parents", "below", "choices", "children", "edges", "closure", "links", "selection"]
Parents = tuple[int, ...]


@dataclass(frozen=True)
class DraftTree:
    parents: Parents
    """-1 for a root. Several make a forest, below a root that is left out."""
    form: Form = "parents"
    root_mark: int | None = -1
    """What stands for no node."""
    keyed: bool = False
    group: int = 1
    """How many candidates of a selection share an entry in its table of parents."""
    pruned: bool = False
    """Whether a selection leaves out the parent of one of its nodes."""

    def __len__(self) -> int:
        return len(self.parents)

    @property
    def is_certain(self) -> bool:
        """False for a list that marks its root with 0: it may be any list of small numbers."""
        return self.form not in ("parents", "below") or self.root_mark != 0

    @cached_property
    def closure(self) -> tuple[int, ...]:
        """For each node, the bits of itself and its ancestors. Empty if the parents are no tree."""
        rows = []
        for start in range(len(self)):
            row, node = 0, start
            while node != -1:
                if not 0 <= node < len(self) or row >> node & 1:
                    return ()
                row, node = row | 1 << node, self.parents[node]
            rows.append(row)
        return tuple(rows)

    @cached_property
    def depths(self) -> list[int]:
        return [row.bit_count() - 1 for row in self.closure]

    @cached_property
    def layouts(self) -> dict[int, "DraftTree"]:
        """The node orders that a mask may have, by how many nodes they add: a root, or none."""
        found = {0: self}
        if self.form in ("parents", "selection") or self.parents.count(-1) > 1:
            found[1] = DraftTree((-1, *(parent + 1 for parent in self.parents)))
        if len(self) > 1 and self.parents[0] == -1 and self.parents.count(-1) == 1:
            found[-1] = DraftTree(tuple(parent - 1 for parent in self.parents[1:]))
        return found

    def written(self) -> list[Any]:
        """The value, or the two values, that spell the tree in its form."""
        parents, nodes, mark = self.parents, range(len(self)), self.root_mark
        children = [[child for child in nodes if parents[child] == node] for node in nodes]
        values: list[Any] = [mark if parent < 0 else parent for parent in parents]
        match self.form:
            case "below":
                values = values[1:]
            case "children":
                values = children
            case "choices":
                paths: list[list[int]] = [[]]
                for node in nodes[1:]:
                    paths.append([*paths[parents[node]], children[parents[node]].index(node)])
                values = paths[1:] if mark == -1 else paths
            case "edges":
                values = [[parents[node], node][:: 1 if mark == -1 else -1] for node in nodes[1:]]
            case "closure":
                values = [[row >> node & 1 for node in nodes] for row in self.closure]
            case "links":
                after = {a: b for row in children for a, b in pairwise(row)}
                firsts = [row[0] if row else mark for row in children]
                return [firsts, [after.get(node, mark) for node in nodes]]
            case "selection":
                return self._selection()
        return [self._table(values)]

    def _table(self, values: list[Any]) -> Any:
        return {str(at): value for at, value in enumerate(values)} if self.keyed else values

    def _selection(self) -> list[Any]:
        """Candidate 1 is left out; where the tree is pruned, its last root hangs below it."""
        ids = [(2 * node + 2) * self.group for node in range(len(self))]
        table: list[int | None] = [self.root_mark] * (2 * len(self) + 2)
        for node, parent in enumerate(self.parents):
            table[2 * node + 2] = ids[parent] if parent >= 0 else self.root_mark
        roots = [node for node, parent in enumerate(self.parents) if parent < 0]
        if self.group > 1:
            # Children of the root take the first ids: there are only `group` of them.
            renamed = {ids[node]: rank for rank, node in enumerate(roots[: self.group])}
            ids = [renamed.get(one, one) for one in ids]
            table = [renamed.get(one or 0, one) for one in table]
        if self.pruned and len(roots) > 1 and ids[roots[-1]] >= self.group:
            table[2 * roots[-1] + 2] = 2 * len(self) + 1 if self.group > 1 else 1
        return [ids, self._table(table)]


def _are_indices(values: Any) -> bool:
    return isinstance(values, list) and all(type(value) is int and value >= 0 for value in values)


def is_vector(cells: Any) -> bool:
    """Whether it is a list of integers, of which some may be missing."""
    return isinstance(cells, list) and all(cell is None or type(cell) is int for cell in cells)


def _checked(
    parents: list[int | None], form: Form, mark: int | None = -1, **more: Any
) -> list[DraftTree]:
    tree = DraftTree(tuple(-1 if p is None else p for p in parents), form, mark, **more)
    return [tree] if tree.closure else []


def _from_links(
    links: list[tuple[int, int]], count: int, form: Form, mark: int | None = -1, **more: Any
) -> list[DraftTree]:
    parent_of = {child: parent for parent, child in links}
    if not len(links) == len(parent_of) == count - 1 or max(parent_of, default=0) >= count:
        return []
    return _checked([parent_of.get(node) for node in range(count)], form, mark, **more)


def _from_parents(cells: list[Any], keyed: bool = False) -> list[DraftTree]:
    if None in cells or -1 in cells:
        return _checked(cells, "parents", None if None in cells else -1, keyed=keyed)
    if len(cells) < 3 or cells[0] or len(set(cells)) == len(cells):
        return []
    # The root is its own parent, or has no entry.
    own = _checked([-1, *cells[1:]], "parents", 0, keyed=keyed)
    return _checked([-1, *cells], "below", 0, keyed=keyed) + own


def trees_in(cells: Any) -> list[DraftTree]:
    """Each way to read one value as a tree."""
    keyed = isinstance(cells, dict)
    if not cells or not (keyed or isinstance(cells, list)):
        return []
    rows = {int(key): row for key, row in cells.items()} if keyed else dict(enumerate(cells))
    if is_vector([*rows.values()]):
        count = len(rows) + (0 not in rows)
        whole = max(rows) == count - 1
        return _from_parents([rows.get(n, -1) for n in range(count)], keyed) if whole else []
    # The words of a packed mask would pass for the children of one root.
    if not all(map(_are_indices, rows.values())) or [*rows.values()][:2] == [[1], [3]]:
        return []
    links = [(parent, child) for parent, children in rows.items() for child in children]
    if keyed:
        return _from_links(links, len(links) + 1, "children", keyed=True)
    paths = [tuple(path) for path in (cells if cells[0] == [] else [[], *cells])]
    nodes = {path: node for node, path in enumerate(paths)}
    if len(nodes) == len(paths) and all(path[:-1] in nodes for path in paths):
        parents: list[int | None] = [nodes[path[:-1]] if path else -1 for path in paths]
        return _checked(parents, "choices", 0 if cells[0] == [] else -1)
    if (found := _from_links(links, len(cells), "children")) or {*map(len, cells)} != {2}:
        return found
    down, up = [(a, b) for a, b in cells], [(b, a) for a, b in cells]
    return _from_links(down, len(cells) + 1, "edges") or _from_links(up, len(cells) + 1, "edges", 0)


def from_links(firsts: Any, nexts: Any) -> list[DraftTree]:
    """The tree in which each node points to its first child and to its next sibling."""
    if not (is_vector(firsts) and is_vector(nexts) and len(firsts) == len(nexts) > 2):
        return []
    links: list[tuple[int, int]] = []
    for parent, first in enumerate(firsts):
        child = first
        while child in range(len(nexts)) and len(links) < len(nexts):
            links.append((parent, child))
            child = nexts[child]
    return _from_links(links, len(firsts), "links", nexts[0]) if nexts[0] in (None, -1) else []


def from_selection(ids: Any, table: Any, group: int) -> list[DraftTree]:
    """The tree of the candidates `ids`, whose parents are `table[id // group]`."""
    keyed = isinstance(table, dict)
    rows = {int(key): row for key, row in table.items()} if keyed else dict(enumerate(table))
    values = [*rows.values()]
    if not (_are_indices(ids) and is_vector(values) and 1 < len(ids) == len(set(ids))):
        return []
    marks = {None, -1} & set(values)
    is_part = keyed or group > 1 or len(ids) < len(rows)
    if not (marks and is_part and all(one // group in rows for one in ids)):
        return []
    above = [rows[one // group] for one in ids]
    parents = [ids.index(one) if one in ids else None for one in above]
    pruned = not set(above) <= {*ids, *marks}
    if group > 1 and set(parents) == {None}:
        return []
    return _checked(parents, "selection", marks.pop(), keyed=keyed, group=group, pruned=pruned)


def from_closure(rows: tuple[int, ...]) -> list[DraftTree]:
    """The tree whose ancestor closure these rows are."""
    by_row = {row: node for node, row in enumerate(rows)}
    found = _checked([by_row.get(row ^ 1 << node) for node, row in enumerate(rows)], "closure")
    return [tree for tree in found if tree.closure == rows and max(tree.depths)]
