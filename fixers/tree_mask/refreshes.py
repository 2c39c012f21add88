"""Finds the statements with which a class rebuilds or invalidates what it derives from its tree."""

import ast
import re
from collections.abc import Iterator, Set
from textwrap import dedent
from typing import NamedTuple

from fixers.analysis.nodes import nodes_in, returns_value, variable_names
from fixers.parsing import parse_module, unparse
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import decorators
from fixers.syntax.names import Function, bindings, dotted, last_name
from fixers.tree_mask.attributes import CONSTRUCTORS, Attributes, base_of
from fixers.tree_mask.rewrite import rewritten

KEEPS_ADDRESSES = re.compile(r"in[- ]place|graphs?\b|address|pointer|data_ptr", re.I)
ALLOCATES = re.compile(r"zeros|ones|full|empty|eye")


class Refresh(NamedTuple):
    """A statement that rebuilds something, or marks it as out of date."""

    code: str
    writes: Set[str]
    reads: Set[str] = frozenset()
    needs: Set[str] = frozenset()
    """Local names in the code, such as a slot."""
    sizes_only: bool = False


def rebuilds(attributes: Attributes, tree: str) -> list[Refresh]:
    """The constructor's steps that depend on the tree, then the methods that only rebuild."""
    steps = [
        step
        for file, method in attributes.methods
        if method.name in CONSTRUCTORS
        for step in _constructor_steps(attributes, file, method, tree)
    ]
    for _, method in attributes.methods:
        required = [name for name, default in parameters(method).items() if default is None][1:]
        writes = attributes.writes(method)
        built = (s.writes for s in steps if not s.sizes_only and "(" in s.code and s.reads)
        if _only_rebuilds(method) and writes.difference(*built) and tree not in writes:
            code = f"self.{method.name}({', '.join(required)})"
            steps.append(Refresh(code, writes, attributes.reads(method), set(required)))
    shaped, sized, found = {tree}, set[str](), []
    for step in steps:
        if tree in step.writes or not step.reads & (shaped | sized):
            continue
        sizes_only = step.sizes_only or not step.reads & shaped
        (sized if sizes_only else shaped).update(step.writes)
        found.append(step._replace(sizes_only=sizes_only))
    return found


def _only_rebuilds(method: Function) -> bool:
    is_named_so = re.search(
        r"build|refresh|update|compute|fill|sync|pack|prepare|make", method.name
    )
    return bool(is_named_so) and not method.decorator_list and not returns_value(method)


def without_allocation(attributes: Attributes, step: Refresh) -> Refresh:
    """If the step allocates buffers and then calls methods that fill them, only those calls."""
    called = re.fullmatch(r"self\.(\w+)\(\)", step.code)
    for method in attributes.named(called[1] if called else None):
        lines = [unparse(statement) for statement in method.body if attributes.writes(statement)]
        fills = [line for line in lines if re.fullmatch(r"self\.\w+\(\)", line)]
        others = [line for line in lines if line not in fills]
        if fills and others and all(map(ALLOCATES.search, others)):
            return step._replace(code="\n".join(fills))
    return step


def _constructor_steps(
    attributes: Attributes, file: SourceFile, constructor: Function, tree: str
) -> Iterator[Refresh]:
    spelt = _spellings(file, constructor, tree)
    for outer in constructor.body:
        calls = isinstance(outer, ast.For) and all(
            isinstance(inner, ast.Expr) for inner in outer.body
        )
        for statement in outer.body if isinstance(outer, ast.For) and calls else [outer]:
            value = getattr(statement, "value", None)
            copied = value is not None and (
                dotted(value) or last_name(value) in ("list", "tuple", "copy", "deepcopy", "clone")
            )
            if copied or not (writes := attributes.writes(statement)):
                continue
            code = dedent(file.indent(statement.lineno) + _respelt(file, statement, spelt))
            parsed = parse_module(code)
            own = set(bindings(parsed)) | {"self"}
            needs = variable_names(parsed) & set(bindings(constructor)) - own
            measured = re.sub(rf"len\(self\.{tree}\)|self\.{tree}\.shape", "", code)
            sizes_only = (
                tree in attributes.reads(parsed)
                and f"self.{tree}" not in measured
                and not any(map(attributes.named, attributes.reads(parsed)))
            )
            yield Refresh(code, writes, attributes.reads(parsed), needs, sizes_only)


def _spellings(file: SourceFile, constructor: Function, tree: str) -> dict[str, str]:
    """How another method spells the constructor's parameters and locals."""
    spelt: dict[str, str] = {}
    for statement in constructor.body:
        match statement:
            case ast.Assign([ast.Attribute() as target], value) | ast.AnnAssign(
                ast.Attribute() as target, _, ast.expr() as value
            ):
                given = variable_names(value) & set(parameters(constructor)) - {"self"}
                if isinstance(value, ast.Name) or (
                    target.attr.lstrip("_") == tree.lstrip("_") and len(given) == 1
                ):
                    spelt.setdefault(dotted(value) or given.pop(), unparse(target))
            case ast.Assign([ast.Name(name)], value) if variable_names(value) & set(
                bindings(constructor)
            ) <= {*spelt, "self"}:
                code = _respelt(file, value, spelt)
                spelt[name] = f"({code})" if isinstance(value, ast.BinOp) else code
    return spelt


def _respelt(file: SourceFile, node: ast.expr | ast.stmt, spelt: dict[str, str]) -> str:
    return rewritten(
        file, node, {n: spelt[n.id] for n in nodes_in(node, ast.Name) if n.id in spelt}
    )


def invalidations(attributes: Attributes, derived: set[str]) -> list[Refresh]:
    """The statement that invalidates each cached result."""
    found: dict[str, Refresh] = {}
    for _, method in attributes.methods:
        if method.name in CONSTRUCTORS or not attributes.reads(method) & derived:
            continue
        options = list(_resets(attributes, method))
        # A dirty flag keeps the buffer, so it is preferred to dropping the buffer.
        flags = [option for option in options if not option.code.endswith(("None", ")"))]
        for option in flags[:1] or options:
            found.setdefault(option.code, option._replace(reads=attributes.writes(method)))
    return list(found.values())


def _resets(attributes: Attributes, method: Function) -> Iterator[Refresh]:
    name, writes = method.name, attributes.writes(method)
    if "cached_property" in decorators(method):
        yield Refresh(f'self.__dict__.pop("{name}", None)', {name, "__dict__"})
    elif decorators(method) & {"cache", "lru_cache"}:
        yield Refresh(f"self.{name}.cache_clear()", {name})
    assigned = {
        base_of(node.targets[0]): node.value
        for code in attributes.reached(method)
        for node in nodes_in(code, ast.Assign)
        if isinstance(node.targets[0], ast.Attribute)
    }
    tests = (node.test for node in nodes_in(method, ast.If))
    for part in (part for test in tests for part in ast.walk(test)):
        match part:
            case ast.Compare(
                ast.Attribute() as kept, [ast.Is() | ast.IsNot()], [ast.Constant(None)]
            ) if base_of(kept) in writes:
                yield Refresh(f"{unparse(kept)} = None", {kept.attr})
            case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Attribute() as kept]) if (
                base_of(kept) in writes
            ):
                yield Refresh(f"{unparse(kept)}.clear()", {kept.attr})
            case ast.Compare(ast.Attribute() as one, [_], [ast.Attribute() as other]):
                for built, counter in ((one, other), (other, one)):
                    if dotted(assigned.get(built.attr)) == dotted(counter) and re.search(
                        "vers|rev|gen|epoch|stamp", counter.attr
                    ):
                        yield Refresh(f"{dotted(counter)} += 1", {counter.attr})
            case ast.Attribute(attr=flag) if isinstance(
                state := getattr(assigned.get(flag), "value", None), bool
            ):
                yield Refresh(f"self.{flag} = {not state}", {flag})
