"""Parses source, and writes a tree as code."""

import ast


def parse_module(text: str) -> ast.Module:
    return ast.parse(text)


def parse_expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def unparse(node: ast.AST) -> str:
    return ast.unparse(node)
