"""Fits a call's arguments to the parameters of what it calls."""

import ast
from dataclasses import dataclass, replace

from fixers.analysis.references.targets import Target, Targets
from fixers.parsing import unparse
from fixers.syntax.calls import parameters, takes_self, unpacks
from fixers.syntax.classes import Class, decorators
from fixers.syntax.names import Function, last_name

KEEP_THE_SIGNATURE = {
    *("abstractmethod", "classmethod", "staticmethod", "final", "override"),
    *("cache", "lru_cache", "contextmanager", "asynccontextmanager", "no_grad", "inference_mode"),
}


@dataclass(frozen=True)
class Signature:
    """Without the parameter that an instance fills."""

    name: str
    positional: tuple[str, ...]
    keywords: tuple[str, ...]
    required: tuple[str, ...] = ()
    takes_any_position: bool = False
    takes_any_keyword: bool = False

    def filled(self, call: ast.Call) -> dict[str, ast.expr]:
        """What the call passes for each parameter, and for each keyword that is none."""
        by_position = dict(zip(self.positional, call.args, strict=False))
        return by_position | {item.arg: item.value for item in call.keywords if item.arg}

    def misfit(self, call: ast.Call) -> str | None:
        """Why the call raises `TypeError`."""
        named = [item.arg for item in call.keywords if item.arg]
        unknown = [name for name in named if name not in self.keywords]
        if unknown and not self.takes_any_keyword:
            return f"`{self.name}` has no parameter `{unknown[0]}`."
        if unpacks(call):
            return None
        if len(call.args) > len(self.positional) and not self.takes_any_position:
            return f"`{self.name}` is given more arguments than it takes."
        twice = [n for n in self.positional[: len(call.args)] if n in named and n not in unknown]
        if twice:
            return f"`{self.name}` is given `{twice[0]}` twice."
        missing = [name for name in self.required if name not in self.filled(call)]
        return f"`{self.name}` needs an argument for `{missing[0]}`." if missing else None


def signature_of(targets: Targets, callee: Target | None) -> Signature | None:
    """None where a decorator, a metaclass or an unknown base may have its own."""
    if callee and (cls := callee.as_class):
        return _of_class(targets, cls) if callee.through == "name" else None
    if not (callee and isinstance(function := callee.node, Function)):
        return None
    marks = [last_name(decorator) for decorator in function.decorator_list]
    if not KEEP_THE_SIGNATURE.issuperset(marks):
        return None
    is_bound = callee.through != "name" or "classmethod" in marks
    if function.name in ("__new__", "__init_subclass__", "__class_getitem__"):
        return None
    args = function.args
    positional = [arg.arg for arg in (*args.posonlyargs, *args.args)]
    given = positional[: is_bound and takes_self(callee.file, function)]
    return Signature(
        function.name,
        tuple(positional[len(given) :]),
        tuple(arg.arg for arg in (*args.args, *args.kwonlyargs) if arg.arg not in given),
        tuple(n for n, default in parameters(function).items() if not default and n not in given),
        bool(args.vararg),
        bool(args.kwarg),
    )


def _of_class(targets: Targets, cls: Class) -> Signature | None:
    line = targets.ancestry(cls)
    if any(one.node.keywords or "__new__" in one.members for one in line):
        return None
    if not any(one.node.decorator_list for one in line):
        init = signature_of(targets, targets.member(Target(*cls, "instance"), "__init__"))
        return init and replace(init, name=cls.name)
    if targets.is_plain(cls) and all(
        "dataclass" in decorators(one.node) and "__init__" not in one.members for one in line
    ):
        body = [node for one in line[::-1] for node in one.node.body]
        fields = {unparse(n.target): n for n in body if isinstance(n, ast.AnnAssign)}
        # Which fields count by position, or have defaults, depends on more than their names.
        return Signature(cls.name, (), tuple(fields), takes_any_position=True)
    return None
