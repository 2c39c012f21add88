"""Makes an odd tensor like its partner, as near to where it was made as that can be done."""

import ast
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fixers.device.odd_one import FILLED, Clash, factory, is_float
from fixers.device.recording import Expression, Sight
from fixers.device.registration import Registration
from fixers.parsing import unparse
from fixers.proposal import REQUIRED, Edit, Role
from fixers.source import Source
from fixers.syntax.calls import add_argument, keyword, parameters, unfilled, unpacks
from fixers.syntax.commas import append_item
from fixers.syntax.names import dotted, last_name
from fixers.syntax.parentheses import operand

_MOST_STEPS = 60
_VIEWS = ("t", "transpose", "permute", "view", "reshape", "contiguous", "unsqueeze", "squeeze")


class Remedy(NamedTuple):
    at: Expression
    how: str
    """`made`, `converted`, `registered` or `passed`."""
    says: str
    edits: tuple[Edit, ...]


def suffixed(at: Expression, suffix: str, role: Role = REQUIRED) -> Edit:
    return at.file.replace(at.node, operand(*at) + suffix, role)


def with_keyword(at: Expression, text: str, role: Role = REQUIRED) -> Edit:
    assert isinstance(at.node, ast.Call)
    if named := keyword(at.node, text.partition("=")[0]):
        return at.file.replace(named, text, role)
    return add_argument(at.file, at.node, text, role)


@dataclass
class Remedies:
    """Each method gives the remedies that settle one value, or none if it cannot."""

    clash: Clash
    source: Source
    registration: Registration
    _known: dict[tuple[int, bool], list[Remedy]] = field(default_factory=dict)

    def at_origin(self) -> list[Remedy]:
        clash = self.clash
        if clash.aspect == "dtype" and all(map(self._is_just_cast, clash.odd)):
            return []
        in_test = clash.recording.file.is_test
        return _all([self._mend(s, not (in_test or clash.is_written(s))) for s in clash.odd])

    def at_use(self) -> list[Remedy]:
        """Convert operands of the failed operation itself, but never the one that it changes."""
        clash, at = self.clash, self.clash.recording.at
        first = clash.odd[0]
        if clash.recording.file.is_test:
            return []
        kept = next((s for s in clash.odd if clash.is_written(s) or s.kind == "module"), None)
        if kept and kept.kind == "module" and clash.aspect == "device":
            return []
        if clash.aspect == "dtype" and self._is_just_cast(first) and "16" in clash.wanted:
            # To cast it back would undo what its author asked for.
            kept = kept or (None if clash.is_written(clash.partner) else first)
        lookup = clash.recording.operation
        is_table = clash.aspect == "device" and not first.is_part
        if is_table and isinstance(lookup, ast.Subscript) and lookup.value is at(first).node:
            return self._look_up_in_place(Expression(at(first).file, lookup), first)
        if kept:
            others = [s for s in clash.recording.operands if clash.of(s) == clash.wanted]
            clash = replace(clash, odd=others, partner=kept)
        return _all([_converted(clash, one) for one in clash.odd])

    def _look_up_in_place(self, lookup: Expression, table: Sight) -> list[Remedy]:
        """Move the indices and the rows that they pick, rather than the whole table."""
        back = self.clash.spelling(lookup, table.scope)
        if not back or table.device != "cpu" or self.clash.partner.is_part:
            return []
        index, end = self.clash.recording.at(self.clash.partner), lookup.file.span(lookup.node)[1]
        edits = suffixed(index, ".cpu()"), lookup.file.edit(end, end, f".to({back})")
        says = f"looks `{lookup.code}` up on the CPU, and moves the result to `{back}`"
        return [Remedy(lookup, "converted", says, edits)]

    def _mend(self, sight: Sight, may_copy: bool, steps: int = 0) -> list[Remedy]:
        if (sight.id, may_copy) not in self._known and steps < _MOST_STEPS:
            found = self._upstream(sight, may_copy, steps + 1) or self._registered(sight)
            if not found and may_copy and self._is_a_border(sight):
                found = _converted(self.clash, sight)
            self._known[sight.id, may_copy] = found
        return self._known.get((sight.id, may_copy), [])

    def _upstream(self, sight: Sight, may_copy: bool, steps: int) -> list[Remedy]:
        clash = self.clash
        if not (older := clash.alike(sight)):
            return self._made_alike(sight)
        node = clash.recording.at(sight).node
        if clash.aspect == "dtype":
            # What is computed in a wide dtype stays so: only its result is cast.
            may_copy &= sight.source is not None
        elif sight.role == "held" or isinstance(node, ast.Subscript):
            may_copy = False
        if sight.role == "held" and self.registration.is_for_the_host(clash.recording.at(sight)):
            return []
        # A list's other items, and scalars, have no say in where the result is.
        older = [one for one in older if one.ndim or not sight.ndim] or older
        return _all([self._mend(one, may_copy, steps) for one in older])

    def _is_a_border(self, sight: Sight) -> bool:
        """Whether the value enters a function here; for a dtype, whether it leaves one."""
        clash = self.clash
        file, node = clash.recording.at(sight)
        if clash.aspect == "dtype":
            parent = file.parents[node]
            parent = file.parents[parent] if isinstance(parent, ast.Tuple) else parent
            return isinstance(parent, ast.Return)
        source = clash.recording.source(sight)
        if any(clash.firmness(one) for one in clash.origins(sight)):
            return False
        is_call = isinstance(node, ast.Call) and (source or not clash.alike(sight))
        is_held = any(one.role == "held" for one in (sight, *clash.alike(sight)))
        return bool(is_call or is_held or (source and source.is_part))

    def _is_just_cast(self, sight: Sight) -> bool:
        """Whether its dtype was named, and nothing was computed in it since."""
        node, older = self.clash.recording.at(sight).node, self.clash.alike(sight)
        if not older:
            is_cast = last_name(node) in ("float", "double", "to") or factory(
                *self.clash.recording.at(sight)
            )
            return bool(is_cast) and self.clash.firmness(sight) == 1
        is_view = isinstance(node, ast.Subscript | ast.Attribute) or last_name(node) in _VIEWS
        is_same = sight.source is not None and sight.role != "op"
        return (is_view or is_same) and self._is_just_cast(older[0])

    def _made_alike(self, origin: Sight) -> list[Remedy]:
        clash, at = self.clash, self.clash.recording.at(origin)
        name, firmness = factory(*at), clash.firmness(origin)
        if firmness > 1 or not isinstance(at.node, ast.Call) or unpacks(at.node):
            return []
        like = clash.spelling(at, origin.scope)
        if clash.aspect == "dtype":
            return [_made(at, f"dtype={like}")] if like and not firmness and is_exact(at) else []
        # The CPU was asked for, or a seeded draw would give other numbers elsewhere.
        asked = keyword(at.node, "pin_memory") or keyword(at.node, "generator")
        if origin.device == "cpu" and (firmness or asked):
            return []
        if like and last_name(at.node) == "cuda" and isinstance(at.node.func, ast.Attribute):
            moved = suffixed(Expression(at.file, at.node.func.value), f".to({like})").text
            return [Remedy(at, "made", f"moves it to `{like}`", (at.file.replace(at.node, moved),))]
        if not (name and like):
            return self._passed(origin) if name else []
        # A padding of another dtype would silently widen what it is joined to.
        joins = last_name(clash.recording.operation) in ("cat", "concat", "stack", "where")
        kind = replace(clash, aspect="dtype").spelling(at, origin.scope)
        pads = joins and is_float(clash.partner.dtype) and origin.dtype == "torch.float32"
        if pads and kind and is_exact(at) and not keyword(at.node, "dtype"):
            return [_made(at, f"device={like}, dtype={kind}")]
        return [_made(at, f"device={like}")]

    def _passed(self, origin: Sight) -> list[Remedy]:
        """Have the caller name the device: a generator cannot be moved once it is made."""
        at, (filename, line, scope) = self.clash.recording.at(origin), origin.caller
        function = at.function
        has_parameter = function and "device" in parameters(function)
        if not function or not (has_parameter or origin.kind == "generator"):
            return []
        owner = at.file.parents[function]
        name = getattr(owner, "name", "") if function.name == "__init__" else function.name
        for call in self.clash.recording.expressions:
            node, is_there = call.node, f"/{filename}".endswith(f"/{call.file.path}")
            if not (is_there and isinstance(node, ast.Call) and last_name(node) == name):
                continue
            like = self.clash.spelling(call, scope)
            is_given = has_parameter and "device" not in unfilled(at.file, function, node)
            if node.lineno != line or call.file.is_test or is_given or not like:
                continue
            edits = [with_keyword(call, f"device={like}")]
            if not (isinstance(at.node, ast.Call) and keyword(at.node, "device")):
                edits.append(with_keyword(at, "device=device"))
            if not has_parameter:
                args = function.args
                items = [*args.args, *args.defaults, *args.kwonlyargs, *args.kw_defaults]
                ordered = sorted(filter(None, items), key=at.file.span)
                opening = at.file.text.index("(", at.file.span(function)[0]) + 1
                edits.append(append_item(at.file, ordered, opening, 'device="cpu"', REQUIRED))
            return [Remedy(call, "passed", f"passes `device={like}` to `{name}`", tuple(edits))]
        return []

    def _registered(self, sight: Sight) -> list[Remedy]:
        clash, at = self.clash, self.clash.recording.at(sight)
        is_attribute = (dotted(at.node) or "").startswith("self.") and sight.role == "held"
        if not (clash.aspect == "device" and is_attribute and sight.scope.get("self") == "module"):
            return []
        if (
            sight.is_part
            or sight.kind != "tensor"
            or any(map(clash.firmness, clash.origins(sight)))
        ):
            return []
        edits = self.registration.buffer(at)
        says = f"registers `{at.code}` as a buffer, so that it moves with its module"
        return [Remedy(at, "registered", says, tuple(edits))] if edits else []


def _all(each: list[list[Remedy]]) -> list[Remedy]:
    return list(dict.fromkeys(one for some in each for one in some)) if all(each) else []


def _made(at: Expression, text: str) -> Remedy:
    return Remedy(at, "made", f"makes `{at.code}` with `{text}`", (with_keyword(at, text),))


def _converted(clash: Clash, sight: Sight) -> list[Remedy]:
    at = clash.recording.at(sight)
    like = clash.spelling(at, sight.scope)
    suffix = f".to({like})" if like else {"torch.float32": ".float()"}.get(clash.wanted)
    if not suffix or sight.is_part or sight.kind != "tensor" or at.file.is_test:
        return []
    return [Remedy(at, "converted", f"calls `{suffix}` on `{at.code}`", (suffixed(at, suffix),))]


def is_exact(at: Expression) -> bool:
    """Whether a factory's values are the same in every dtype, and start no running sum."""
    name, statement = factory(*at), at.file.statement_of(at.node)
    numbers = [n.value for n in ast.walk(at.node) if isinstance(n, ast.Constant)]
    is_small = all(abs(n) < 2**15 for n in numbers if isinstance(n, int | float))
    targets = {unparse(target) for target in getattr(statement, "targets", ())}
    sums = (node for node in at.file.parents if isinstance(node, ast.AugAssign))
    return name in FILLED and is_small and targets.isdisjoint(unparse(n.target) for n in sums)
