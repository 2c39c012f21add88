"""Recognises a draft tree by its structure, in each of the ways that projects write one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from fixers.frozen import Frozen

Form = Literal["parents", "choices", "children", "edges", "closure"]
SHAPES = ("a chain", "depth 1", "a binary tree")


class Array(Frozen):
    """A run-time value as nested lists; a dict, as its items."""

    cells: list[Any]
    library: str
    dtype: str = ""
    owner: str = ""
    """The class of the object that holds it."""

    @property
    def is_tensor(self) -> bool:
        return self.library in ("torch", "numpy")


@dataclass(frozen=True)
class DraftTree:
    parents: tuple[int, ...]
    """-1 for a root. Several make a forest, below a root that is left out."""
    form: Form = "parents"
    root_mark: int | None = -1
    """What a list of parents holds for a root."""
    keyed: bool = False

    def __len__(self) -> int:
        return len(self.parents)

    @property
    def is_certain(self) -> bool:
        """False for a list that marks its root with 0: it may be any list of small numbers."""
        return self.form != "parents" or self.root_mark != 0

    @cached_property
    def closure(self) -> tuple[int, ...]:
        """For each node, the bits of itself and its ancestors."""
        rows = []
        for start in range(len(self)):
            row, node = 0, start
            while node >= 0:
                row, node = row | 1 << node, self.parents[node]
            rows.append(row)
        return tuple(rows)

    @property
    def depths(self) -> list[int]:
        return [row.bit_count() - 1 for row in self.closure]

    @cached_property
    def layouts(self) -> list["DraftTree"]:
        """The node orders that a mask may have: as written, with a root added, or without it."""
        rooted = DraftTree((-1, *(parent + 1 for parent in self.parents)))
        if self.parents.count(-1) > 1 or self.parents[0] != -1:
            return [self, rooted]
        rootless = DraftTree(tuple(parent - 1 for parent in self.parents[1:]))
        return [self, rootless, *([rooted] if self.form == "parents" else [])]

    def written(self, parents: tuple[int, ...]) -> list[Any]:
        """Another tree, whose parents come before their children, in the form of this one."""
        nodes = range(len(parents))
        children = [[child for child in nodes if parents[child] == node] for node in nodes]
        if self.form == "choices":
            paths: list[list[int]] = [[]]
            for node in nodes[1:]:
                paths.append([*paths[parents[node]], children[parents[node]].index(node)])
            return paths[1:] if self.root_mark == -1 else paths
        if self.form == "edges":
            edges = [[parents[node], node] for node in nodes[1:]]
            return edges if self.root_mark == -1 else [edge[::-1] for edge in edges]
        if self.form == "closure":
            return [[bool(row >> node & 1) for node in nodes] for row in DraftTree(parents).closure]
        marked = [self.root_mark if parent < 0 else parent for parent in parents]
        values: list[Any] = children if self.form == "children" else marked
        return [list(item) for item in enumerate(values)] if self.keyed else values


def _are_indices(values: Any) -> bool:
    return isinstance(values, list) and all(type(value) is int and value >= 0 for value in values)


def _checked(
    parents: list[int], form: Form, root_mark: int | None = -1, keyed: bool = False
) -> DraftTree | None:
    for start in range(len(parents)):
        node, steps = start, 0
        while node != -1:
            if not 0 <= node < len(parents) or steps > len(parents):
                return None
            node, steps = parents[node], steps + 1
    return DraftTree(tuple(parents), form, root_mark, keyed) if parents else None


def _from_parents(cells: list[Any], keyed: bool = False) -> DraftTree | None:
    if not cells or not all(cell is None or type(cell) is int for cell in cells):
        return None
    if None in cells or -1 in cells:
        return _checked(
            [-1 if c is None else c for c in cells], "parents", None if None in cells else -1, keyed
        )
    # A root that is its own parent. Other lists start with 0 too, so ask for more.
    ordered = cells[0] == 0 and all(parent < node for node, parent in enumerate(cells) if node)
    return _checked([-1, *cells[1:]], "parents", 0, keyed) if ordered and len(cells) > 2 else None


def _from_choices(cells: list[list[int]]) -> DraftTree | None:
    explicit = cells[0] == []
    paths = [tuple(path) for path in (cells if explicit else [[], *cells])]
    nodes = {path: node for node, path in enumerate(paths)}
    if len(nodes) < len(paths) or any(path[:-1] not in nodes for path in paths):
        return None
    return _checked([nodes[p[:-1]] if p else -1 for p in paths], "choices", 0 if explicit else -1)


def _from_links(
    links: list[tuple[int, int]], count: int, form: Form, mark: int = -1, keyed: bool = False
) -> DraftTree | None:
    parent_of = {child: parent for parent, child in links}
    if not len(links) == len(parent_of) == count - 1 or max(parent_of, default=0) >= count:
        return None
    return _checked([parent_of.get(node, -1) for node in range(count)], form, mark, keyed)


def _from_items(items: list[Any]) -> DraftTree | None:
    if not _are_indices([key for key, _ in items]):
        return None
    values = dict(items)
    if all(map(_are_indices, values.values())):
        links = [(parent, child) for parent, children in items for child in children]
        return _from_links(links, len(links) + 1, "children", keyed=True)
    count = len(values) + (0 not in values)
    whole = max(values) == count - 1
    return _from_parents([values.get(n, -1) for n in range(count)], keyed=True) if whole else None


def _from_rows(cells: list[Any]) -> DraftTree | None:
    # The words of a packed mask would pass for the children of one root.
    if not all(map(_are_indices, cells)) or cells[:2] == [[1], [3]]:
        return None
    links = [(parent, child) for parent, children in enumerate(cells) for child in children]
    tree = _from_choices(cells) or _from_links(links, len(cells), "children")
    if tree or any(len(row) != 2 for row in cells):
        return tree
    down, up = [(a, b) for a, b in cells], [(b, a) for a, b in cells]
    return _from_links(down, len(cells) + 1, "edges") or _from_links(up, len(cells) + 1, "edges", 0)


def trees_in(array: Array) -> Iterator[tuple[int | None, DraftTree]]:
    """The tree that an array is, or each tree of a batch with its slot."""
    cells = array.cells
    if not cells:
        return
    if array.library == "dict":
        found = _from_items(cells)
    else:
        found = _from_parents(cells) or _from_rows(cells)
    if found:
        yield None, found
    elif array.library != "dict" and all(isinstance(row, list) and row for row in cells):
        batch = [_from_parents(row) or _from_rows(row) for row in cells]
        if all(tree and tree.is_certain for tree in batch):
            yield from ((slot, tree) for slot, tree in enumerate(batch) if tree)


def from_closure(rows: tuple[int, ...]) -> DraftTree | None:
    """The tree whose ancestor closure these rows are."""
    by_row = {row: node for node, row in enumerate(rows)}
    tree = _checked([by_row.get(row ^ 1 << node, -1) for node, row in enumerate(rows)], "closure")
    return tree if tree and tree.closure == rows else None


def generated(size: int) -> dict[str, tuple[int, ...]]:
    """Trees by name, level by level: at the edges of a word, and three shapes of `size` nodes."""

    def bushy(count: int, width: int) -> tuple[int, ...]:
        return tuple((node - 1) // width for node in range(count))

    sizes = {f"{count} node{'s' * (count > 1)}": bushy(count, 2) for count in (1, 2, 32, 33, 65)}
    shapes = (bushy(size, 1), bushy(size, size), bushy(size, 2))
    return dict(zip(SHAPES, shapes, strict=True)) | sizes
