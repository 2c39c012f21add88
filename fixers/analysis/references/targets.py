"""What an expression stands for. Unlike `syntax.names`, it never guesses: None is "unknown"."""

import ast
import posixpath
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from fixers.source import Source, SourceFile
from fixers.syntax.calls import takes_self
from fixers.syntax.classes import Class, ancestry, bases, class_around, decorators, subclasses
from fixers.syntax.history import declared
from fixers.syntax.names import (
    Function,
    bindings,
    bindings_at,
    imported_module,
    last_name,
    module_file,
)

_MOST_HOPS = 10
_EMPTY_BASES = {"ABC", "ABCMeta", "Generic", "object"}
_PLAIN_CLASS_DECORATORS = {"dataclass", "final", "total_ordering"}
_MAKES_GLOBALS = re.compile(r"\b(globals\(\)|locals\(\)|vars\(\)|exec\(|sys\.modules|__path__)")
_MAKES_ATTRIBUTES = re.compile(r"setattr|__getattr|__dict__|__new__|__class__ =|\bvars\(self")


@dataclass(frozen=True)
class Target:
    """A module, class, function or value of the repository."""

    file: SourceFile
    node: ast.AST
    through: Literal["name", "instance", "self", "super"] = "name"
    """How a class, or the class of a method, is reached. `self` may be of a subclass."""

    @property
    def name(self) -> str:
        return getattr(self.node, "name", self.file.path)

    @property
    def as_class(self) -> Class | None:
        return Class(self.file, self.node) if isinstance(self.node, ast.ClassDef) else None


class Targets:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.ancestry = cache(lambda cls: ancestry(source, cls))
        self.subclasses = cache(lambda cls: subclasses(source, cls))
        self._declared = cache(declared)

    def module(self, name: str, near: SourceFile) -> Target | None:
        file = module_file(self.source, name, near.path)
        if file is None or file.tree is None or name.partition(".")[0] in sys.stdlib_module_names:
            return None
        # A lone `examples/torch.py` hides the library only from its neighbours.
        is_lone = "." not in name and file.name != "__init__.py"
        if is_lone and posixpath.dirname(file.path) not in (
            "",
            "src",
            posixpath.dirname(near.path),
        ):
            return None
        return Target(file, file.tree)

    def named(self, name: str, near: SourceFile) -> Target | None:
        """For an absolute dotted name."""
        owner, _, last = name.rpartition(".")
        outer = self.named(owner, near) if owner else None
        return self.member(outer, last) if outer else self.module(name, near)

    def of(self, file: SourceFile, node: ast.AST, hops: int = _MOST_HOPS) -> Target | None:
        match node:
            case ast.Name(name):
                return self._bound(file, bindings_at(file, node, name), hops)
            case ast.alias():
                return self._bound(file, [node], hops)
            case ast.Attribute(value, name):
                owner = self.of(file, value, hops)
                return owner and self.member(owner, name, hops)
            case ast.Call(ast.Name("super"), args):
                cls = class_around(file, node)
                if cls and (not args or last_name(args[0]) == cls.name):
                    return Target(file, cls.node, "super")
            case ast.Call(callee):
                made = self.of(file, callee, hops)
                if made and made.as_class and made.through == "name":
                    return replace(made, through="instance")
        return None

    def member(self, owner: Target, name: str, hops: int = _MOST_HOPS) -> Target | None:
        if isinstance(owner.node, ast.Module):
            bound = self._bound(owner.file, bindings(owner.node).get(name, []), hops)
            is_free = all(isinstance(n, ast.alias) for n in bindings(owner.node).get(name, []))
            return bound or (self._submodule(owner, name) if is_free else None)
        for cls in self._line(owner):
            if name in cls.members:
                found = self._bound(cls.file, cls.members[name], hops)
                is_own = found and found.node in cls.members[name]
                if found and is_own and isinstance(found.node, Function):
                    return replace(found, through=owner.through)
                return found if is_own else None
            if name in self._declared(cls.node) or self._has_unknown_base(cls):
                break
        return None

    def lacks(self, owner: Target, name: str) -> bool:
        """Whether nothing in the repository can give a module or a class the attribute."""
        if name.startswith("__"):
            return False
        if isinstance(owner.node, ast.Module):
            is_open = {name, "*", "__getattr__"} & bindings(owner.node).keys()
            if is_open or _MAKES_GLOBALS.search(owner.file.text) or self._has_file(owner, name):
                return False
        elif cls := owner.as_class:
            if any(map(self._gives(name), self._line(owner))) or not self.is_plain(cls):
                return False
            heirs = self.subclasses(cls) if owner.through in ("self", "super") else []
            mixed = {one for heir in heirs for one in self.ancestry(heir)} - {cls}
            # `super()` never finds what an heir defines, only what is mixed in beside it.
            mixed -= set(heirs) if owner.through == "super" else set()
            if not all(map(self.is_plain, heirs)) or any(map(self._gives(name), mixed)):
                return False
            if hasattr(type, name) or name == "register":
                return False
        else:
            return False
        return not any(
            _sets(node, name) for file in self.source.mentioning(name) for node in file.parents
        )

    def is_plain(self, cls: Class) -> bool:
        """Whether a class and its bases are known, and have only what their source spells out."""
        return not any(
            self._has_unknown_base(one)
            or decorators(one.node) - _PLAIN_CLASS_DECORATORS
            or any(
                k.arg == "metaclass" and last_name(k.value) != "ABCMeta" for k in one.node.keywords
            )
            or _MAKES_ATTRIBUTES.search(one.file.code(one.node))
            for one in self.ancestry(cls)
        )

    def _gives(self, name: str) -> Callable[[Class], bool]:
        return lambda cls: name in self._declared(cls.node)

    def _line(self, owner: Target) -> list[Class]:
        cls = owner.as_class
        if cls is None or (owner.through == "super" and self._has_unknown_base(cls)):
            return []
        return self.ancestry(cls)[owner.through == "super" :]

    def _has_unknown_base(self, cls: Class) -> bool:
        named = (b.value if isinstance(b, ast.Subscript) else b for b in cls.node.bases)
        real = [base for base in named if last_name(base) not in _EMPTY_BASES]
        return len(real) != len(bases(self.source, cls)) or not all(
            self.of(cls.file, base) for base in real if isinstance(base, ast.Name)
        )

    def _submodule(self, package: Target, name: str) -> Target | None:
        paths = (self.source.links.get(path, path) for path in _children(package, name))
        files = (self.source[path] for path in paths if path in self.source)
        return next((Target(file, file.tree) for file in files if file.tree), None)

    def _has_file(self, package: Target, name: str) -> bool:
        """Of any kind: it may be compiled, or a folder with no `__init__.py`."""
        stems = tuple(
            path.removesuffix("__init__.py").removesuffix("py") for path in _children(package, name)
        )
        return any(path.startswith(stems) for path in (*self.source.paths, *self.source.links))

    def _bound(self, file: SourceFile, bound: list[ast.AST], hops: int) -> Target | None:
        bound = [n for n in bound if not (isinstance(n, Function) and "overload" in decorators(n))]
        is_import = all(isinstance(file.parents[node], ast.Import) for node in bound)
        if not (bound and hops) or (len(bound) > 1 and not is_import):
            return None
        node, parent = bound[0], file.parents[bound[0]]
        match node, parent:
            case ast.alias(name), ast.ImportFrom() as statement:
                origin = imported_module(file, statement)
                if module := self.module(origin, file):
                    return self.member(module, name, hops - 1)
                return self.module(f"{origin}.{name}", file)
            case ast.alias(name, asname), _:
                is_either = asname and len(bound) > 1
                return (
                    None if is_either else self.module(name if asname else name.split(".")[0], file)
                )
            case ast.arg("self" | "cls"), _:
                method = file.parents[parent]
                if isinstance(method, Function) and takes_self(file, method):
                    is_instance = node.arg == "self" or "classmethod" in decorators(method)
                    return Target(file, file.parents[method], "self") if is_instance else None
            case ast.Assign(value=ast.Call() as call), ast.FunctionDef() | ast.AsyncFunctionDef():
                return self.of(file, call, hops - 1)
            case (
                ast.ClassDef()
                | ast.FunctionDef()
                | ast.AsyncFunctionDef()
                | ast.Assign()
                | ast.AnnAssign(),
                _,
            ):
                return Target(file, node)
        return None


def _children(package: Target, name: str) -> Iterator[str]:
    if posixpath.basename(package.file.import_path) == "__init__.py":
        stem = posixpath.join(posixpath.dirname(package.file.import_path), name)
        yield from (f"{stem}/__init__.py", f"{stem}.py")


def _sets(node: ast.AST, name: str) -> bool:
    """Whether a node may give the attribute to an object from outside its class."""
    match node:
        case ast.Attribute(value, attr, ast.Store()):
            return attr == name and last_name(value) != "self"
        case ast.Global(names):
            return name in names
        case ast.Call(ast.Name("setattr"), [_, ast.Constant(attr), _]):
            return attr == name
    return False
