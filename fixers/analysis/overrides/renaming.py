"""The edits that rename a method in one class."""

import ast

from fixers.analysis.nodes import nodes_in
from fixers.proposal import OPTIONAL, Edit, Role
from fixers.source import Source
from fixers.syntax.calls import rename
from fixers.syntax.classes import Class, ancestry, subclasses
from fixers.syntax.names import Function, own_nodes


def rename_member(cls: Class, old: str, new: str, role: Role) -> list[Edit]:
    """Rename the definitions, and what the class body says of them, such as `@old.setter`."""
    edits = []
    for node in own_nodes(cls.node):
        if isinstance(node, Function):
            edits += [rename(cls.file, node, new, role)] if node.name == old else []
        for name in _body_names(node):
            if name.id == old:
                edits.append(rename(cls.file, name, new, role))
    # Only the first edit is required, as a test need not run the others.
    return [*edits[:1], *(edit.model_copy(update={"role": OPTIONAL}) for edit in edits[1:])]


def _body_names(node: ast.AST) -> list[ast.Name]:
    if isinstance(node, Function):
        return [name for decorator in node.decorator_list for name in nodes_in(decorator, ast.Name)]
    return [node] if isinstance(node, ast.Name) else []


def family(source: Source, base: Class, offender: Class) -> list[Class]:
    """The subclasses of `base` and their mixins, without the fakes of other tests."""
    above = ancestry(source, base)
    children = [offender, *(c for c in subclasses(source, base) if not c.file.is_test)]
    related = (cls for child in children for cls in ancestry(source, child))
    return [cls for cls in dict.fromkeys(related) if cls not in above]


def definer(source: Source, cls: Class, name: str) -> Class | None:
    """The class whose definition `cls.name` finds."""
    return next((owner for owner in ancestry(source, cls) if name in owner.members), None)
