"""What one failed assertion should say now, or why it has no expectation to update."""

import ast
from dataclasses import dataclass
from difflib import get_close_matches

from fixers.expectation.fragments import counterpart, new_pattern, unescaped
from fixers.expectation.golden import only_place_of, strings_in
from fixers.expectation.inputs import feeding, set_up
from fixers.expectation.observe import Mismatch
from fixers.expectation.origins import Origins, Written
from fixers.expectation.rewrite import Rewrite, Rewriter
from fixers.expectation.tolerances import with_tolerance
from fixers.expectation.values import Operand, same
from fixers.expectation.verdicts import refuse_failed_check
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.source import Source
from fixers.syntax.declining import Decline
from fixers.syntax.names import last_name
from fixers.wording import quoted


@dataclass(frozen=True)
class Update:
    path: str
    line: int
    old: str
    new: str
    """Both as code, or as the text of a file."""
    edits: tuple[Edit, ...]


def updates_for(mismatch: Mismatch, source: Source, earlier: list[Update]) -> list[Update]:
    """One for each place where the expectation may be written. Raises `Decline`."""
    assertion = _Assertion(mismatch, source, earlier)
    match mismatch.site.kind:
        case "equal":
            return assertion.equal()
        case "mock":
            return assertion.mock()
        case "raises" | "warns":
            return assertion.raises()
    return assertion.part()


class _Assertion:
    def __init__(self, mismatch: Mismatch, source: Source, earlier: list[Update]) -> None:
        self.site, self.values, self.folder = mismatch.site, mismatch.operands, mismatch.folder
        self.source, self.earlier = source, earlier
        self.origins = Origins(source, mismatch)
        self.rewriter = Rewriter(self.origins)
        self.subject = f"The assertion at `{self.site.place}`"

    def equal(self) -> list[Update]:
        if not {"left", "right"} <= self.values.keys():
            raise Decline(f"{self.subject} fails before it compares anything.")
        found, refusals = {}, []
        for side, other in (("right", "left"), ("left", "right")):
            old, new = (
                with_tolerance(self.values[side], self.site.name, self.values),
                self.values[other],
            )
            if self.site.name in ("assertCountEqual", "assertSequenceEqual"):
                new = _as_shape_of(old, new)
            if same(old, new):
                raise Decline(f"{self.subject} fails on values that look the same.")
            try:
                rewrites = self.rewriter.rewrites(self._operand(side), old, new)
                if rewrites:
                    refuse_failed_check(self.site, self.site.operands[other], old, new)
                    found[side] = self._updates(rewrites, old, new, [self._operand(other)])
            except Decline as why:
                refusals.append(why)
        if len(found) == 2:
            # A variable that starts as a literal, and that the product leaves alone, is a result.
            nodes = self.site.operands
            found = {
                s: f for s, f in found.items() if not isinstance(nodes[s], ast.Name | ast.Call)
            }
        if len(found) == 1 and not (refusals and "left" in found and self._is_plain("right")):
            return found.popitem()[1]
        if not (found or refusals) and (update := self._in_a_data_file()):
            return [update]
        raise next(iter(refusals), self._computed())

    def _in_a_data_file(self) -> Update | None:
        """For a variable that a loader fills, which no chain of assignments leads back from."""
        for side, other in (("right", "left"), ("left", "right")):
            node, old, new = self.site.operands[side], self.values[side], self.values[other]
            inputs = {last_name(one.node) for one in feeding(self.origins, [self._operand(other)])}
            if not isinstance(node, ast.Name) or node.id in inputs:
                continue
            was, now = old.scalar, new.scalar
            if (
                isinstance(was, str)
                and isinstance(now, str)
                and (at := only_place_of(was, self.source))
            ):
                file, start = at
                edit = file.edit(start, start + len(was), now)
                return Update(file.path, file.line_of(start), old.code, new.code, (edit,))
        return None

    def mock(self) -> list[Update]:
        old, new = self.values["right"], self.values["left"]
        if new.shape != "object" or same(old, new):
            raise Decline(f"{self.subject} fails on whether or how often the mock is called.")
        rewrites = self.rewriter.arguments(Written(self.site.file, self.site.node), old, new)
        return self._updates(rewrites, old, new, [])

    def part(self) -> list[Update]:
        old, whole, kind = self.values["left"], self.values["right"], self.site.kind
        part, text, new = old.scalar, whole.scalar, None
        if not self.rewriter.rewrites(self._operand("left"), old, Operand.of(f"{part}.")):
            raise Decline(f"{self.subject} allows several values, and one more would loosen it.")
        if isinstance(part, str) and isinstance(text, str):
            if kind == "regex":
                return self._pattern("left", part, text, may_be_whole=False)
            new = counterpart(part, text, at_start=kind == "startswith", at_end=kind == "endswith")
        elif isinstance(part, str):
            members = whole.keys if whole.shape == "dict" else whole.items
            close = get_close_matches(part, [str(m.scalar) for m in members if m.type == "str"])
            new = close[0] if len(close) == 1 else None
        if not new:
            raise Decline(
                f"Nothing in the new value clearly takes the place of {quoted(old.code)}."
            )
        rewrites = self.rewriter.rewrites(self._operand("left"), old, Operand.of(new))
        return self._updates(rewrites, old, Operand.of(new), [self._operand("right")])

    def raises(self) -> list[Update]:
        old, new, message = self.values["type"], self.values["new_type"], self.values["message"]
        is_type, is_deliberate = self.values["is_type"].scalar, self._is_deliberate()
        if is_deliberate is False or (is_deliberate is None and not is_type):
            error = quoted(f"{new.text}: {message.scalar}")
            raise Decline(f"The product crashes with {error}: no `raise` of its own says that.")
        found: list[Update] = []
        if not is_type:
            if self.values["is_broader"].scalar or old.shape != "name":
                raise Decline(f"To expect `{new.text}` in place of `{old.code}` is a looser test.")
            rewrites = self.rewriter.rewrites(self._operand("type"), old, new)
            found = self._updates(rewrites, old, new, self._body())
        # With both out of date, the pattern has its turn in the next run.
        return found or self._pattern(
            "pattern",
            str(self.values["pattern"].scalar),
            str(message.scalar),
            may_be_whole=bool(is_deliberate),
        )

    def _pattern(
        self, operand: str, pattern: str, text: str, *, may_be_whole: bool
    ) -> list[Update]:
        at, changed = self._operand(operand), new_pattern(pattern, text, may_be_whole=may_be_whole)
        if changed is None:
            raise Decline(f"Nothing in the new text clearly takes the place of {quoted(pattern)}.")
        rewrites = []
        for end in self.origins.of(at):
            old, new, name = pattern, changed, last_name(end.node)
            if isinstance(end.node, ast.Call) and name in ("escape", "compile") and end.node.args:
                old, new = (unescaped(old), unescaped(new)) if name == "escape" else (old, new)
                end = end.at(end.node.args[0])  # noqa: PLW2901
            rewrites += self.rewriter.rewrites(end, Operand.of(old), Operand.of(new))
        return self._updates(rewrites, Operand.of(pattern), Operand.of(changed), self._body())

    def _is_deliberate(self) -> bool | None:
        """Whether the exception comes from a `raise` in the product. None if that is unknown."""
        if self.site.kind == "warns":
            return True
        for place in self.values["raised"].items:
            filename, line = (item.scalar for item in place.items)
            paths = [path for path in self.source.paths if str(filename).endswith(f"/{path}")]
            if not paths or "-packages/" in str(filename) or not isinstance(line, int):
                return False
            file = self.source[max(paths, key=len)]
            raises = (node for node in file.parents if isinstance(node, ast.Raise))
            is_raise = any(node.lineno <= line <= (node.end_lineno or 0) for node in raises)
            return is_raise and not self.origins.is_test_side(file)
        return None

    def _updates(
        self, rewrites: list[Rewrite], old: Operand, new: Operand, actual: list[Written]
    ) -> list[Update]:
        rewrites = [rewrite for rewrite in rewrites if rewrite.edits]
        if not rewrites:
            raise self._computed()
        inputs = feeding(self.origins, [*actual, *set_up(self.origins)])
        own = [rewrite for rewrite in rewrites if not self._is_input(rewrite, inputs)]
        updated = {update.new for update in self.earlier}
        direct = feeding(self.origins, actual)
        if not own or updated & {repr(text) for text in strings_in(direct) if len(text) > 20}:
            raise Decline(
                f"{self.subject} expects a value that is also the test's input, so a new value "
                "would test something else."
            )
        if self.site.kind == "equal" and self._is_round_trip(old, inputs):
            raise Decline(f"{self.subject} expects back the value that the test put in.")
        return [
            Update(
                edit.path, self.source[edit.path].line_of(edit.start), old.code, new.code, r.edits
            )
            for r in own
            for edit in r.edits[-1:]
        ]

    def _is_input(self, rewrite: Rewrite, inputs: set[Written]) -> bool:
        path = rewrite.edits[-1].path
        if not path.endswith(".py"):
            # Some name or key must tell the expected file from those that the product reads.
            names = strings_in(feeding(self.origins, rewrite.literals)) - strings_in(inputs)
            text = self.source[path].text
            if not any(name.strip("./") in path or f'"{name}":' in text for name in names):
                return True
        return not rewrite.literals.isdisjoint(inputs)

    def _is_round_trip(self, old: Operand, inputs: set[Written]) -> bool:
        """Whether the test spells the expected value out as the input of two or more calls."""
        function = self.site.file.function_at(self.site.node.lineno)
        body = {node for line in (function.body if function else ()) for node in ast.walk(line)}
        nodes = [one.node for one in inputs if one.node in body]
        is_telling = len(old.code) > 2 and old.type not in ("bool", "NoneType")
        return (
            is_telling
            and sum(isinstance(node, ast.Call) for node in nodes) > 1
            and any(isinstance(n, ast.expr) and unparse(n) == old.code for n in nodes)
        )

    def _is_plain(self, name: str) -> bool:
        return isinstance(self.site.operands[name], ast.Constant | ast.List | ast.Dict | ast.Tuple)

    def _operand(self, name: str) -> Written:
        return Written(self.site.file, self.site.operands[name])

    def _body(self) -> list[Written]:
        return [Written(self.site.file, line) for line in getattr(self.site.node, "body", ())]

    def _computed(self) -> Decline:
        return Decline(
            f"{self.subject} compares with a value that is computed, such as a reference or a "
            "property, and not written in the tests. There is no expectation to update."
        )


def _as_shape_of(old: Operand, new: Operand) -> Operand:
    """For a comparison that looks only at the items."""
    items = list(new.keys if new.shape == "dict" else new.items)
    if isinstance(new.scalar, str):
        items = [Operand.of(character) for character in new.scalar]
    is_plain = old.shape in ("list", "tuple", "set") and new.shape != "other"
    return Operand.list_of(items).model_copy(update={"shape": old.shape}) if is_plain else new
