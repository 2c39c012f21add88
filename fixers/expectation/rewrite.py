"""The smallest edits that make an expression give a new value in place of its old one."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice, product

from fixers.expectation.entries import Entry, resized
from fixers.expectation.golden import golden_files
from fixers.expectation.origins import Origins, Written
from fixers.expectation.spelling import is_json, spell
from fixers.expectation.stability import refuse_noise, refuse_unstable
from fixers.expectation.strings import edit_string, refitted, text_of
from fixers.expectation.tables import Display
from fixers.expectation.values import Operand, rounded, same
from fixers.proposal import Edit
from fixers.syntax.calls import arguments, unpacks
from fixers.syntax.names import dotted, last_name

MOST_RIVALS = 8
# Calls that give their first argument back, as far as a comparison can tell.
_WRAPPERS = {"approx", "array", "asarray", "tensor", "Size", "list", "tuple", "set", "frozenset"}
_WRAPPERS |= {"dict", "OrderedDict", "Counter", "deque", "sorted", "dedent", "cleandoc"}
_WRAPPERS |= {"nullcontext", "does_not_raise"}  # To the `as` of a `with`.
_METHODS = {"strip", "lstrip", "rstrip", "copy"}
_JSON_NAMES = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Rewrite:
    edits: tuple[Edit, ...] = ()
    literals: frozenset[Written] = frozenset()
    """The expressions that are edited, or that read the file which is."""

    def __add__(self, other: "Rewrite") -> "Rewrite":
        return Rewrite(self.edits + other.edits, self.literals | other.literals)


@dataclass
class Rewriter:
    origins: Origins

    def rewrites(self, start: Written, old: Operand, new: Operand) -> list[Rewrite]:
        """One for each place where `old` may be written. None if the test computes it."""
        ends = self.origins.of(start)
        own = [end for end in ends if self.origins.is_test_side(end.file) or is_json(end.file)]
        return [found for end in own for found in self._at(end, old, new)][:MOST_RIVALS]

    def _at(self, at: Written, old: Operand, new: Operand) -> list[Rewrite]:
        node = at.node
        if not isinstance(node, ast.expr) or node not in at.file.parents:
            return []
        if _is_string(node) and not is_json(at.file):
            return self._string(at, node, old, new)
        if _spells(at, old):
            return [self._replaced(at, old, new)]
        if isinstance(node, Display | ast.Dict):
            return self._display(at, node, old, new)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return self._sum(at, node, old, new)
        found = self._call(at, node, old, new) if isinstance(node, ast.Call) else []
        return found or list(self._golden(at, old, new))

    def _replaced(self, at: Written, old: Operand, new: Operand) -> Rewrite:
        assert isinstance(at.node, ast.expr)
        refuse_noise(old, new)
        edits: list[Edit] = []
        if old.shape == new.shape == "name" and isinstance(at.node, ast.Attribute):
            owner, _, member = new.text.rpartition(".")
            if owner and owner == old.text.rpartition(".")[0]:
                text = f"{at.file.code(at.node.value)}.{member}"
                return Rewrite((at.file.replace(at.node, text),), frozenset([at]))
        text = self._spelt(rounded(new, old), at, edits, old.code)
        return Rewrite((*edits, at.file.replace(at.node, text)), frozenset([at]))

    def _spelt(self, value: Operand, at: Written, imports: list[Edit], old: str = "") -> str:
        refuse_unstable(old, value.code, self.origins.mismatch.folder)
        return spell(value, at, self.origins.source, imports)

    def _string(self, at: Written, node: ast.expr, old: Operand, new: Operand) -> list[Rewrite]:
        before, after = _text(old), _text(new)
        written = text_of(at.file, node)
        if before is None or refitted(written, before, before) is None:
            return []
        if after is None or old.type != new.type:
            return [self._replaced(at, old, new)] if written == before else []
        refuse_unstable(before, after, self.origins.mismatch.folder)
        text = refitted(written, before, after)
        if text is None:
            return []
        return [Rewrite(tuple(edit_string(at.file, node, text)), frozenset([at]))]

    def _sum(self, at: Written, node: ast.BinOp, old: Operand, new: Operand) -> list[Rewrite]:
        """A string that is put together: the change must lie within one of its literals."""
        before, after, found = old.scalar, new.scalar, []
        terms = [at.at(term) for term in _terms(node)]
        for end in (end for term in terms for end in self.origins.of(term)):
            part = end.node.value if isinstance(end.node, ast.Constant) else None
            if isinstance(part, str) and isinstance(before, str) and isinstance(after, str):
                head, has, tail = before.partition(part) if part else ("", "", "")
                if has and after.startswith(head) and after[len(head) :].endswith(tail):
                    middle = after[len(head) : len(after) - len(tail)]
                    found += self.rewrites(end, Operand.of(part), Operand.of(middle))
        return found[:1]

    def _call(self, at: Written, call: ast.Call, old: Operand, new: Operand) -> list[Rewrite]:
        name, before, after = last_name(call), old.scalar, new.scalar
        match call:
            case ast.Call(ast.Attribute(ast.Constant(str(glue)), "join"), [parts]):
                if not (isinstance(before, str) and isinstance(after, str)):
                    return []
                pieces = (t.split(glue) if glue else t.splitlines(True) for t in (before, after))
                lists = (Operand.list_of([*map(Operand.of, texts)]) for texts in pieces)
                return self.rewrites(at.at(parts), *lists)
            case ast.Call(ast.Attribute(owner, method), _) if method in _METHODS:
                return self.rewrites(at.at(owner), old, new)
            case ast.Call(_, [first, *_]) if name in _WRAPPERS:
                return self.rewrites(at.at(first), old, new)
            case ast.Call(_, [first]) if old.shape == "other" and old.type == new.type:
                if not (name and old.type.endswith(name)):
                    return []
                return self.rewrites(at.at(first), Operand.of(old.printed), Operand.of(new.printed))
        builds = name == old.type or (old.type == "_Call" and name == "call")
        if old.shape == "object" and builds and old.type != new.type:
            return [self._replaced(at, old, new)] if _is_literal(call) else []
        if (old.shape == "object" and builds) or (name == "dict" and new.shape == "dict"):
            return self.arguments(at, old, new)
        return []

    def arguments(self, at: Written, old: Operand, new: Operand) -> list[Rewrite]:
        """Rewrite a call whose arguments are the items of `old`."""
        call = at.node
        if not isinstance(call, ast.Call) or unpacks(call) or len(call.args) > len(old.keys):
            return []
        keys = [key.code for key in old.keys[: len(call.args)]]
        keys += [repr(named.arg) for named in call.keywords]
        entries = [
            Entry.of(a, a.value if isinstance(a, ast.keyword) else a) for a in arguments(call)
        ]
        opening = at.file.text.index("(", at.file.span(call.func)[1]) + 1
        return self._keyed(at, dict(zip(keys, entries, strict=True)), opening, old, new)

    def _display(
        self, at: Written, node: Display | ast.Dict, old: Operand, new: Operand
    ) -> list[Rewrite]:
        values = node.values if isinstance(node, ast.Dict) else node.elts
        is_dict = isinstance(node, ast.Dict)
        if old.shape not in (("dict",) if is_dict else ("list", "tuple", "set")):
            return []
        if len(values) != len(old.items) or any(isinstance(v, ast.Starred) for v in values):
            return []
        start = at.file.span(node)[0]
        opening = start + (not values or at.file.span(values[0])[0] > start)
        is_whole = (
            isinstance(node, ast.Tuple) and len(new.items) < 2 and len(values) != len(new.items)
        )
        if old.shape != new.shape or is_whole or (old.shape == "set" and not new.items):
            return [self._replaced(at, old, new)] if _is_literal(node) else []
        if isinstance(node, ast.Dict):
            entries = [Entry.of(k, v) for k, v in zip(node.keys, values, strict=True) if k]
            keyed = dict(zip(old.entries, entries, strict=False))
            return self._keyed(at, keyed, opening, old, new) if len(entries) == len(values) else []
        olds, news = list(old.items), list(new.items)
        if old.shape == "set" or self.origins.mismatch.site.name == "assertCountEqual":
            olds = [next((o for o in olds if _spells(at.at(v), o)), old) for v in values]
            if old in olds:
                return []
            news = _in_order_of(olds, news)
        return self._sequence(at, [Entry.of(v, v) for v in values], opening, olds, news)

    def _keyed(
        self, at: Written, entries: dict[str, Entry], opening: int, old: Operand, new: Operand
    ) -> list[Rewrite]:
        before, after = old.entries, new.entries
        if not entries.keys() <= before.keys():
            return []
        changed = [key for key in after if key not in before or not same(before[key], after[key])]
        options = [
            self.rewrites(at.at(entries[key].value), before[key], after[key])
            for key in changed
            if key in entries
        ]
        imports: list[Edit] = []
        added = []
        for key, item in zip(new.keys, new.items, strict=True):
            if key.code in changed and key.code not in entries:
                label = f"{key.scalar}=" if key.type == "str" else ""
                if isinstance(at.node, ast.Dict):
                    label = f"{self._spelt(key, at, imports)}: "
                added.append(label + self._spelt(item, at, imports))
        items = list(entries.values())
        gone = [n for n, key in enumerate(entries) if key not in after]
        edits = resized(at.file, items, opening, gone, {len(items): added} if added else {})
        return _combined(options, at, [*imports, *edits])

    def _sequence(
        self,
        at: Written,
        items: list[Entry],
        opening: int,
        olds: list[Operand],
        news: list[Operand],
    ) -> list[Rewrite]:
        # Equal items get equal labels, also where they are equal only within a tolerance.
        labels = [next((o.code for o in olds if same(o, n)), n.code) for n in news]
        opcodes = SequenceMatcher(None, [o.code for o in olds], labels, False).get_opcodes()
        if len(olds) == len(news):
            opcodes = [("replace", 0, len(olds), 0, len(news))]
        options, gone, added, imports = [], list[int](), {}, list[Edit]()
        for _, a, b, c, d in opcodes:
            for n, m in zip(range(a, b), range(c, d), strict=False):
                if not same(olds[n], news[m]):
                    options.append(self.rewrites(at.at(items[n].value), olds[n], news[m]))
            gone += range(a + d - c, b)
            if extra := news[c + b - a : d]:
                added[b] = [self._spelt(item, at, imports) for item in extra]
        return _combined(options, at, [*imports, *resized(at.file, items, opening, gone, added)])

    def _golden(self, at: Written, old: Operand, new: Operand) -> Iterator[Rewrite]:
        before, after = _text(old), _text(new)
        for file in golden_files(at, self.origins) if not is_json(at.file) else ():
            if before is not None and after is not None:
                if old.type == "bytes":
                    before, after = (_text(v, "utf-8") or "" for v in (old, new))
                if (text := refitted(file.text, before, after)) is not None:
                    refuse_unstable(before, after, self.origins.mismatch.folder)
                    yield Rewrite(tuple(file.edits_to(text)), frozenset([at]))
                    continue
            for node in file.parents if is_json(file) else ():
                if _holds(Written(file, node), old):
                    for found in self._at(Written(file, node), old, new):
                        yield Rewrite(found.edits, frozenset([at]))


def _combined(options: list[list[Rewrite]], at: Written, edits: list[Edit]) -> list[Rewrite]:
    own = Rewrite(tuple(edits), frozenset([at] if edits else []))
    found = (sum(parts, own) for parts in islice(product(*options), MOST_RIVALS))
    return [rewrite for rewrite in found if rewrite.edits]


def _in_order_of(olds: list[Operand], news: list[Operand]) -> list[Operand]:
    """`news`, with each item that `olds` has too in its old place."""
    rest, kept = list(news), []
    for old in olds:
        kept.append(next((new for new in rest if same(old, new)), None))
        if kept[-1]:
            rest.remove(kept[-1])
    filled = [item or (rest.pop(0) if rest else None) for item in kept]
    return [item for item in filled if item] + rest


def _spells(at: Written, value: Operand) -> bool:
    """Whether an expression is the plain spelling of a scalar, a class or an enum member."""
    if value.shape == "name":
        return f".{dotted(at.node)}".endswith(f".{value.text}")
    if is_json(at.file) and isinstance(at.node, ast.Name):
        return value.shape == "scalar" and _JSON_NAMES.get(at.node.id, at) is value.scalar
    is_scalar = isinstance(at.node, ast.Constant) or (
        isinstance(at.node, ast.UnaryOp) and isinstance(at.node.operand, ast.Constant)
    )
    if not (is_scalar and isinstance(at.node, ast.expr) and value.shape == "scalar"):
        return False
    written = ast.literal_eval(at.node)
    return bool(written == value.scalar) or same(Operand.of(written), value)


def _holds(at: Written, value: Operand) -> bool:
    """Whether a part of a JSON file is exactly `value`."""
    node = at.node
    if isinstance(node, ast.Dict | ast.List):
        parts = node.values if isinstance(node, ast.Dict) else node.elts
        is_alike = value.shape == type(node).__name__.lower() and len(parts) == len(value.items)
        return is_alike and all(map(_holds, map(at.at, parts), value.items))
    return node not in getattr(at.file.parents[node], "keys", ()) and _spells(at, value)


def _is_string(node: ast.AST) -> bool:
    is_constant = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
    return is_constant or isinstance(node, ast.JoinedStr)


def _is_literal(node: ast.AST) -> bool:
    """Whether no variable takes part."""
    callees = {n for c in ast.walk(node) if isinstance(c, ast.Call) for n in ast.walk(c.func)}
    return all(n in callees for n in ast.walk(node) if isinstance(n, ast.Name))


def _text(value: Operand, encoding: str = "latin-1") -> str | None:
    scalar = value.scalar
    if isinstance(scalar, bytes):
        return scalar.decode(encoding, "surrogateescape")
    return scalar if isinstance(scalar, str) else None


def _terms(node: ast.expr) -> list[ast.expr]:
    is_sum = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)
    return [*_terms(node.left), *_terms(node.right)] if is_sum else [node]  # type: ignore[attr-defined]
