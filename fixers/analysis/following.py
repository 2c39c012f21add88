"""Recognises the edits with which a test follows an interface, and expects what it did before."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass

from fixers.analysis.expected import is_expected, outermost_expressions
from fixers.analysis.fakes import is_fake_maker
from fixers.analysis.nodes import nodes_in, strings_in
from fixers.analysis.signatures import signature_of
from fixers.analysis.typos import is_typo
from fixers.parsing import unparse
from fixers.problem import Failure
from fixers.source import Source, SourceFile
from fixers.syntax.calls import accepts, arguments
from fixers.syntax.classes import Class, is_property
from fixers.syntax.history import scope_path
from fixers.syntax.names import (
    Definition,
    Function,
    bindings_at,
    dotted,
    last_name,
    module_file,
    qualified,
)
from fixers.syntax.words import names_in


@dataclass(frozen=True)
class EditedTest:
    """Each allowance needs a sign in the product that the old code could no longer work."""

    old: SourceFile
    new: SourceFile
    source: Source
    last_good: Source | None
    failure: Failure | None

    def followed(self) -> set[ast.AST]:
        """The old file's nodes in those expressions that changed only to follow the product."""
        was, now = (outermost_expressions(file) for file in (self.old, self.new))
        # One that a new import mends reads as it did, but its names resolve differently.
        sound = (node for node in was if not self._has_undefined_name(node))
        kept = {*map(ast.dump, sound)} & {*map(ast.dump, now)}
        was, now = ([node for node in side if ast.dump(node) not in kept] for side in (was, now))
        found: set[ast.AST] = set()
        for old in was:
            near = (new for new in now if _place(self.new, new) == _place(self.old, old))
            if match := next((new for new in near if self._follows(old, new)), None):
                now.remove(match)
                found.update(ast.walk(old))
        return found

    def _has_undefined_name(self, root: ast.expr) -> bool:
        names = (node for node in nodes_in(root, ast.Name) if not hasattr(builtins, node.id))
        return not all(bindings_at(self.old, name, name.id) for name in names)

    def _follows(self, old: object, new: object) -> bool:
        if isinstance(old, list) and isinstance(new, list):
            return len(old) == len(new) and all(map(self._follows, old, new))
        if not (isinstance(old, ast.AST) and isinstance(new, ast.AST)):
            return type(old) is type(new) and old == new
        fields = (self._follows(value, getattr(new, name)) for name, value in ast.iter_fields(old))
        return (
            (type(old) is type(new) and all(fields))
            or self._is_renamed(old, new)
            or self._is_called_anew(old, new)
            or self._is_succeeded(old, new)
            or self._is_read_anew(old, new)
            or self._is_repacked(old, new)
        )

    def _is_renamed(self, old: ast.AST, new: ast.AST) -> bool:
        match old, new:
            case ast.Constant(str(was)), ast.Constant(str(now)):
                is_gone = self._is_blamed(was, now) or _has_string(self.last_good, was)
                is_used = not is_expected(self.old, old)
                return (
                    is_used and is_gone and _has_string(self.source, now) and self._left(was, now)
                )
            case ast.Attribute(holder, was), ast.Attribute(other):
                is_gone = _has_name(self.last_good, was) and not _has_name(self.source, was)
                is_missing = self._is_blamed(was) and self._error == "AttributeError"
                is_unknown = is_gone or is_missing or self._is_misspelt(was, new)
                return is_unknown and self._follows(holder, other)
            case ast.Name(was), ast.Name():
                is_missing = self._is_blamed(was) and self._error != "AttributeError"
                return is_missing or self._is_misspelt(was, new)
        return False

    def _left(self, was: str, now: str) -> bool:
        """Whether the product dropped the one string, or took up the other."""
        is_new = bool(self.last_good) and not _has_string(self.last_good, now)
        return is_new or not _has_string(self.source, was)

    def _is_misspelt(self, was: str, new: ast.AST) -> bool:
        return (
            is_typo(was, last_name(new) or "")
            and not _has_name(self.source, was)
            and (was not in names_in(self.new.text))
        )

    def _is_called_anew(self, old: ast.AST, new: ast.AST) -> bool:
        if (inner := _awaited(new)) and self._follows(old, inner):
            return True
        if (inner := _awaited(old)) and self._follows(inner, new):
            kinds = {type(one.node) for one in _defined(self.source, last_name(inner))}
            return kinds == {ast.FunctionDef}
        if not isinstance(new, ast.Call):
            return False
        if is_fake_maker(new) and not is_expected(self.old, old):
            if isinstance(old, ast.Call) and is_fake_maker(old):
                return _values(old) <= _values(new)
            return isinstance(old, ast.Lambda) or unparse(old) in ("None", "object()")
        if not (isinstance(old, ast.Call) and self._follows(old.func, new.func)):
            return False
        is_kept = _values(new) <= _values(old) or _values(old) <= {*map(ast.dump, ast.walk(new))}
        return is_kept and self._is_refused(old)

    def _is_succeeded(self, old: ast.AST, new: ast.AST) -> bool:
        """A library's removed function, replaced by one of its own that gets the same arguments.

        The successor may need options, or its result laid out, to give what the old one gave.
        """
        match new:
            case ast.Call(ast.Attribute(inner, "ravel" | "copy"), [], []):
                new = inner
        if not (isinstance(old, ast.Call) and isinstance(new, ast.Call)):
            return False
        was, now = qualified(self.old, old.func) or "", qualified(self.new, new.func) or ""
        library, *_, name = was.split(".") if "." in was else ("", "")
        is_gone = self._error == "AttributeError" and self._is_blamed(name, f"`np.{name}`")
        return (
            is_gone
            and now.startswith(f"{library}.")
            and not module_file(self.source, library)
            and self._follows(
                [old.args, old.keywords], [new.args, new.keywords[: len(old.keywords)]]
            )
        )

    def _is_refused(self, call: ast.Call) -> bool:
        """Whether no function or class of that name in the product takes these arguments."""
        functions = []
        for file, node in _defined(self.source, last_name(call)):
            init = Class(file, node).method("__init__") if isinstance(node, ast.ClassDef) else None
            functions.append((file, init or signature_of(node)))
        return bool(functions) and not any(not f or accepts(file, f, call) for file, f in functions)

    def _is_read_anew(self, old: ast.AST, new: ast.AST) -> bool:
        """A part of a result that changed its form, or a method that became a property."""
        match old, new:
            case ast.Call(ast.Name(), [inner], []), ast.Attribute(other, name):
                return self._is_property(name) and self._follows(inner, other)
            case ast.Call(inner, [], []), ast.Attribute(_, name) if self._is_property(name):
                return self._follows(inner, new)
            case ast.Attribute(_, name), ast.Call(inner, [], []) if self._follows(old, inner):
                return any(_defined(self.source, name)) and not self._is_property(name)
        whole = _selected_from(new)
        holders = (one for one in (_selected_from(old), old) if one and whole)
        return any(self._follows(one, whole) and self._has_new_result(one) for one in holders)

    def _is_repacked(self, old: ast.AST, new: ast.AST) -> bool:
        """What a fake returns, with the same values in another container."""
        outer = self.old.parents.get(old)
        targets = map(last_name, getattr(outer, "targets", ()))
        is_returned = isinstance(outer, ast.Return | ast.Lambda) or "return_value" in (
            getattr(outer, "arg", None),
            *targets,
        )
        was, now = _contents(old), _contents(new)
        if not (is_returned and isinstance(new, ast.Tuple | ast.Dict | ast.Call)):
            return False
        return (was <= now or ast.dump(old) in now) and self._error != "AssertionError"

    def _has_new_result(self, value: ast.AST) -> bool:
        bound = bindings_at(self.old, value, value.id) if isinstance(value, ast.Name) else []
        value = getattr(bound[0], "value", value) if len(bound) == 1 else value
        call = _awaited(value) or value
        name = last_name(call) if isinstance(call, ast.Call) else None
        was, now = (
            [type(n.value) for _, f in _defined(side, name) for n in nodes_in(f, ast.Return)]
            + [len(n.elts) for _, f in _defined(side, name) for n in _returned_tuples(f)]
            for side in (self.last_good, self.source)
        )
        return bool(now) and (self._is_blamed("subscriptable") or (bool(was) and was != now))

    def _is_property(self, name: str) -> bool:
        nodes = (one.node for one in _defined(self.source, name))
        return any(isinstance(node, Function) and is_property(node) for node in nodes)

    @property
    def _error(self) -> str:
        return self.failure.cause.type if self.failure else "AssertionError"

    def _is_blamed(self, *words: str) -> bool:
        """Whether the test crashed with an error that names one of these."""
        message = self.failure.cause.message if self.failure else ""
        quoted = (f"'{word}'" in message or word in message.split() for word in words)
        return self._error != "AssertionError" and any(quoted)


def _place(file: SourceFile, node: ast.AST) -> tuple[list[str], bool]:
    return scope_path(file, node), isinstance(file.parents[node], ast.Assert)


def _values(call: ast.Call) -> set[str]:
    items = arguments(call)
    return {ast.dump(item.value if isinstance(item, ast.keyword) else item) for item in items}


def _contents(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Call):
        return _values(node) if (last_name(node) or "")[:1].isupper() else {ast.dump(node)}
    items = node.elts if isinstance(node, ast.Tuple) else getattr(node, "values", [node])
    return {*map(ast.dump, items)}


def _awaited(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Await(value):
            return value
        case ast.Call(func, [value], []) if dotted(func) == "asyncio.run":
            return value
    return None


def _selected_from(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.Attribute(value) | ast.Subscript(value, ast.Constant()):
            return value
    return None


def _returned_tuples(function: ast.AST) -> Iterator[ast.Tuple]:
    return (n.value for n in nodes_in(function, ast.Return) if isinstance(n.value, ast.Tuple))


def _product(source: Source | None, *words: str) -> Iterator[SourceFile]:
    return (file for file in (source.mentioning(*words) if source else ()) if not file.is_test)


def _defined(source: Source | None, name: str | None) -> Iterator[Definition]:
    for file in _product(source if name else None, f"def {name}", f"class {name}"):
        nodes = (node for node in file.parents if isinstance(node, Function | ast.ClassDef))
        yield from (Definition(file, node) for node in nodes if node.name == name)


def _has_string(source: Source | None, text: str) -> bool:
    return any(text in strings_in(file.tree) for file in _product(source, text))


def _has_name(source: Source | None, name: str) -> bool:
    return any(name in names_in(file.text) for file in _product(source, name))
