"""Says which cells of a mask are wrong, and which lines wrote them or failed to."""

from collections import Counter

from fixers.analysis.tree_masks.masks import Fit, best_fits, flattened
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.source import Source
from fixers.wording import abridged, listing


def _wrong_cells(fit: Fit) -> list[tuple[int, int]]:
    rows = enumerate(fit.differences, fit.top)
    return [(row, at) for row, bits in rows for at in range(bits.bit_length()) if bits >> at & 1]


def aligned(seen: SeenMask, mended: SeenMask | None) -> SeenMask:
    """`seen` read as its mended twin is: where a faulty mask's block lies is only a guess."""
    old, new = (flattened(one.array.cells) for one in (seen, mended or seen))
    for fit in (
        best_fits(mended.array, mended.reading.trees, mended.snapshot.lengths)
        if mended and len(old) == len(new)
        else ()
    ):
        view, rows = fit.view, list(fit.view.rows)
        for at in range(len(rows) * view.width * (view.bits == 1)):
            rows[at // view.width] ^= (
                old[view.start + at] != new[view.start + at]
            ) << at % view.width
        if (faulty := fit._replace(view=view._replace(rows=tuple(rows)))).all_errors:
            return seen._replace(fit=faulty)
    return seen


def blamed_lines(seen: SeenMask, writers: list[str]) -> list[str]:
    """The last line to change each wrong cell; an empty one where the call changed nothing."""
    if not seen.fit:
        return []
    view = seen.fit.view
    cells = ((row, at // view.bits) for row, at in _wrong_cells(seen.fit))
    width = view.width // view.bits or 1
    places = (view.start + row * width + at for row, at in cells if at < width)
    return [
        line for line, _ in Counter(writers[at] for at in places if at < len(writers)).most_common()
    ]


def symptom(source: Source, seen: SeenMask) -> str:
    function, fit = seen.place.function(source), seen.fit
    where = f"`{function.name}` ({seen.place.path}:{function.lineno})"
    what = f"The mask that {where} returns" if seen.is_returned else f"In {where}, `{seen.name}`"
    tree = f"{listing(seen.reading.names)} ({len(fit.tree if fit else seen.tree)} nodes)"
    if seen.earlier:
        return f"{what} fits an earlier tree, not {tree}."
    if not fit or not fit.all_errors:
        place = f", from column {fit.column} of {fit.view.width}" if fit and fit.strays else ""
        return f"{what} holds the ancestor closure of {tree}{place}."
    if fit.view.kind == "offsets":
        nodes = abridged((str(row) for row, _ in _wrong_cells(fit)), 12)
        return f"{what} differs from the depths in {tree}, at nodes {nodes}."
    states: dict[str, list[str]] = {"open": [], "closed": []}
    for row, at in _wrong_cells(fit):
        states["open" if fit.view.rows[row] >> at & 1 else "closed"].append(f"({row}, {at})")
    named = "; ".join(
        f"wrongly {state}: {abridged(cells, 12)}" for state, cells in states.items() if cells
    )
    request = f" of request {fit.view.slot}" * (len(seen.reading.trees) > 1)
    prefix = f", where the tree's columns start at {fit.column}" * bool(fit.column)
    cells = f"Cells{request} as (row, column){prefix}, {named}."
    return f"{what} differs from the ancestor closure of {tree}. {cells}"


def authors(seen: SeenMask, writers: list[str]) -> str:
    """`writers` has the last line to change each cell of the array."""
    blamed = blamed_lines(seen, writers)
    others = [line for line in sorted(set(writers)) if line and line not in blamed]
    text = f" Their values come from {listing(filter(None, blamed))}." * any(blamed)
    text += " They keep what they held before the call." * (blamed == [""])
    return text + f" Only other cells are changed at {listing(others)}." * bool(blamed and others)
