"""The assertions that hold an expectation, and the edits that let a probe see their operands."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import argument, keyword, unpacks
from fixers.syntax.names import Function, last_name, own_nodes

KEEP = "_repair_bot_keep"
SiteKind = Literal["equal", "in", "startswith", "endswith", "regex", "mock", "raises", "warns"]

_EQUAL = re.compile(
    r"assert(Is|(Almost|Count|Dict|List|MultiLine|Sequence|Set|Tuple)?Equals?)"
    r"|assert_(allclose|close|(array_)?(almost_)?equal)|allclose|isclose|(array_)?equal"
)
_MOCK = re.compile(r"assert_(called|awaited)(_once)?_with")
_RAISES = re.compile(r"(?:assert)?(raises|warns)(Regexp?)?", re.IGNORECASE)
_TOLERANCES = ("places", "delta", "decimal", "rtol", "atol", "rel_tol", "abs_tol")


@dataclass(frozen=True, eq=False)
class Site:
    file: SourceFile
    kind: SiteKind
    node: ast.expr | ast.stmt
    """What is running when the assertion fails."""
    operands: dict[str, ast.expr]
    """For `in` and its like, `left` is the part or the pattern, and `right` the whole."""
    name: str = ""
    """The function that compares, or `is`."""

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.node.lineno}"

    def spans(self, line: int) -> bool:
        return self.node.lineno <= line <= (self.node.end_lineno or 0)


def sites_in(file: SourceFile, function: Function) -> Iterator[Site]:
    """Those of its body: a `pytest.raises` in a decorator's table runs on import."""
    for node in own_nodes(ast.Module(function.body, [])):
        if isinstance(node, ast.Assert):
            yield from _condition(file, node, node.test)
        elif isinstance(node, ast.Call) and (name := last_name(node)):
            if name == "assertTrue" and node.args:
                yield from _condition(file, node, node.args[0])
            elif name.startswith("assert") or _RAISES.fullmatch(name):
                yield from _call(file, node, node)


def watching(site: Site, number: int) -> Iterator[Edit]:
    """Wrap each operand in a call of `KEEP`. No line moves."""
    spans = {name: site.file.span(node) for name, node in site.operands.items()}
    first = min(spans, key=lambda name: spans[name][1])
    for name, (start, end) in spans.items():
        yield site.file.edit(start, start, f"{KEEP}({number}, {name!r}, {name == first}, (")
        yield site.file.edit(end, end, "))")


def _condition(file: SourceFile, node: ast.expr | ast.stmt, test: ast.expr) -> Iterator[Site]:
    match test:
        case ast.Compare(left, [ast.Eq()], [right]):
            yield Site(file, "equal", node, {"left": left, "right": right})
        case ast.Compare(left, [ast.Is()], [right]):
            yield Site(file, "equal", node, {"left": left, "right": right}, "is")
        case ast.Compare(left, [ast.In()], [right]):
            yield Site(file, "in", node, {"left": left, "right": right})
        case ast.Call(ast.Attribute(whole, "startswith"), [part]):
            yield Site(file, "startswith", node, {"left": part, "right": whole})
        case ast.Call(ast.Attribute(whole, "endswith"), [part]):
            yield Site(file, "endswith", node, {"left": part, "right": whole})
        case ast.Call():
            yield from _call(file, node, test)
        case ast.BoolOp(ast.And(), parts):
            # The last part to be evaluated is the false one, and the probe asks in this order.
            for part in reversed(parts):
                yield from _condition(file, node, part)


def _call(file: SourceFile, node: ast.expr | ast.stmt, call: ast.Call) -> Iterator[Site]:
    name, args = last_name(call) or "", call.args
    if (raises := _RAISES.fullmatch(name)) and args and not isinstance(args[0], ast.Starred):
        operands = {"type": args[0]}
        if pattern := argument(call, "match", 1 if raises[2] else None):
            operands["pattern"] = pattern
        if isinstance(item := file.parents[call], ast.withitem):
            node, operands["context"] = file.statement_of(item), call
        yield Site(file, "raises" if raises[1].lower() == "raises" else "warns", node, operands)
    elif unpacks(call):
        return
    elif _MOCK.fullmatch(name) and isinstance(call.func, ast.Attribute):
        given = {str(at): arg for at, arg in enumerate(args)}
        given |= {str(named.arg): named.value for named in call.keywords}
        yield Site(file, "mock", node, {**given, "mock": call.func.value})
    elif len(args) >= 2 and name == "assertIn":
        yield Site(file, "in", node, {"left": args[0], "right": args[1]})
    elif len(args) >= 2 and name == "assertRegex":
        yield Site(file, "regex", node, {"left": args[1], "right": args[0]})
    elif len(args) >= 2 and _EQUAL.fullmatch(name):
        limits = {key: named.value for key in _TOLERANCES if (named := keyword(call, key))}
        if name == "assertAlmostEqual" and len(args) > 2:
            limits["places"] = args[2]
        yield Site(file, "equal", node, {"left": args[0], "right": args[1], **limits}, name)
