"""What a binary operator's result is. It is exact for integers; floats round."""

import ast

import z3

from fixers.analysis.dead_checks.logic import (
    Formula,
    Logic,
    Term,
    applied,
    floor,
    is_exactly,
    is_int,
    is_number,
    is_real,
    is_whole,
    rank,
)


def arithmetic(logic: Logic, op: ast.operator, left: Term, right: Term) -> Term:
    result = logic.observed(applied(type(op).__name__, logic.observed(left), logic.observed(right)))
    logic.facts.append(z3.Not(is_exactly(result, type(None))))
    if (exact := _exact(op, rank(left), rank(right), rank(result))) is not None:
        logic.facts.append(
            z3.Implies(z3.And(is_int(left), is_int(right)), z3.And(is_int(result), exact))
        )
    if isinstance(op, ast.Add):
        alike = z3.And(is_number(result), is_real(result) == is_real(left))
        logic.facts.append(z3.Implies(z3.And(is_number(left), is_int(right)), alike))
        grown = z3.And(is_real(result), rank(result) >= rank(left))
        logic.facts.append(
            z3.Implies(z3.And(is_real(left), is_int(right), rank(right) >= 0), grown)
        )
    if isinstance(op, ast.Mod) and (divisor := _literal(right)):
        divides = z3.And(is_whole(left), floor(left) % divisor == 0)
        is_zero = z3.And(is_real(result), rank(result) == 0)
        logic.facts += [is_number(result), is_zero == divides]
    return result


def _literal(value: Term) -> int:
    """A positive whole literal's value, else 0."""
    digits = str(value.decl().name()).removeprefix("number ")
    return int(digits) if digits.isdecimal() else 0


def _exact(op: ast.operator, left: Term, right: Term, result: Term) -> Formula | None:
    match op:
        case ast.Add():
            return result == left + right
        case ast.Sub():
            return result == left - right
        case ast.Mult():
            return result == left * right
        case ast.FloorDiv():
            return z3.Implies(
                right > 0, z3.And(result * right <= left, left < (result + 1) * right)
            )
        case ast.Mod():
            return z3.Implies(right > 0, z3.And(result >= 0, result < right))
    return None
