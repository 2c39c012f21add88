"""The repository's classes: their bases, subclasses and members."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from fixers.parsing import unparse
from fixers.problem import Value
from fixers.source import Source, SourceFile
from fixers.syntax.names import Definition, Function, bindings, find, last_name, resolve


class Class(NamedTuple):
    file: SourceFile
    node: ast.ClassDef

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def members(self) -> dict[str, list[ast.AST]]:
        """What binds each name in the class's own body."""
        return bindings(self.node)

    def method(self, name: str) -> Function | None:
        """The class's own last definition of a method."""
        found = [node for node in self.members.get(name, ()) if isinstance(node, Function)]
        return found[-1] if found else None


def as_class(definition: Definition | None) -> Class | None:
    if definition and isinstance(definition.node, ast.ClassDef):
        return Class(definition.file, definition.node)
    return None


def classes_in(file: SourceFile) -> Iterator[Class]:
    return (Class(file, node) for node in file.parents if isinstance(node, ast.ClassDef))


def classes_named(source: Source, name: str) -> list[Class]:
    files = source.mentioning(f"class {name}")
    return [cls for file in files for cls in classes_in(file) if cls.name == name]


def class_around(file: SourceFile, node: ast.AST) -> Class | None:
    around = (Class(file, n) for n in file.ancestors(node) if isinstance(n, ast.ClassDef))
    return next(around, None)


def bases(source: Source, cls: Class) -> list[Class]:
    """The direct bases that are defined in the repository."""
    names = (base.value if isinstance(base, ast.Subscript) else base for base in cls.node.bases)
    found = (as_class(resolve(source, cls.file, name)) for name in names)
    return [base for base in found if base and base != cls]


def ancestry(source: Source, cls: Class, below: tuple[Class, ...] = ()) -> list[Class]:
    """The class and its ancestors in the repository, each before its own bases."""
    parents = (base for base in bases(source, cls) if base not in below)
    line = [cls, *(older for base in parents for older in ancestry(source, base, (*below, cls)))]
    return list(dict.fromkeys(reversed(line)))[::-1]


def subclasses(source: Source, cls: Class) -> list[Class]:
    """Every class that descends from `cls`, nearest first."""
    found, generation = [cls], [cls]
    while generation:
        files = source.mentioning(*(parent.name for parent in generation))
        generation = [
            child
            for file in files
            for child in classes_in(file)
            if child not in found and any(base in generation for base in bases(source, child))
        ]
        found += generation
    return found[1:]


def member(source: Source, cls: Class, name: str) -> Definition | None:
    """The definition that `cls.name` finds, inherited or not."""
    owners = (owner for owner in ancestry(source, cls) if name in owner.members)
    return next((Definition(owner.file, owner.members[name][-1]) for owner in owners), None)


def decorators(node: Function | ast.ClassDef) -> set[str]:
    """The decorators' last names, such as `abstractmethod`."""
    return set(filter(None, map(last_name, node.decorator_list)))


def is_property(function: Function) -> bool:
    return any(name.endswith("property") for name in decorators(function))


def is_super(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) == "super"


def is_self(node: ast.AST) -> bool:
    """Whether an expression is the instance or its class, as a method spells them."""
    return unparse(node) in {"self", "cls", "type(self)", "self.__class__"}


def class_of(source: Source, value: Value) -> Class | None:
    """The repository's class of a run-time value, or the class that the value itself is."""
    if itself := re.fullmatch(r"<class '([\w.]+)'>", value.text):
        return as_class(find(source, itself[1]))
    if value.defined_in is None or value.defined_in not in source:
        return None
    name = value.type.rpartition(".")[2]
    return next((cls for cls in classes_in(source[value.defined_in]) if cls.name == name), None)


def is_abstract(function: Function) -> bool:
    """Whether subclasses must supply the method: it is marked so, or only raises."""
    marked = any(name.startswith("abstract") for name in decorators(function))
    return marked or [type(statement) for statement in statements(function)] == [ast.Raise]


def statements(function: Function) -> list[ast.stmt]:
    """A function's body without its docstring."""
    return function.body[ast.get_docstring(function) is not None :]


def reached(source: Source, cls: Class, start: Function) -> list[Function]:
    """A method, then the methods that it uses through `self`, directly or not."""
    found = [start]
    for function in found:
        for use in self_uses(function):
            used = member(source, cls, use.attr)
            if used and isinstance(used.node, Function) and used.node not in found:
                found.append(used.node)
    return found


def self_uses(scope: ast.AST) -> Iterator[ast.Attribute]:
    return (n for n in ast.walk(scope) if isinstance(n, ast.Attribute) and is_self(n.value))
