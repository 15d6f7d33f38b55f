"""Faults are found by syntax tree, and each is planted behind a switch.

So one copy of the code holds them all, and its bytecode and its studies serve every run.
"""

import ast
import copy
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

SWITCH = "PLANTED_FAULT"
"""The environment variable that names the test whose fault is on."""
_ANY = "_any_"


class Spot(NamedTuple):
    path: Path
    node: ast.expr
    bound: dict[str, ast.expr | str]


class Code:
    """The Python files of a folder's library, scripts and workflow."""

    def __init__(self, root):
        folders = (root / name for name in ("src", "scripts", "workflow"))
        paths = (path for folder in folders for path in folder.rglob("*.py"))
        self._trees = {path: ast.parse(path.read_bytes()) for path in paths}
        self._expressions = defaultdict(list)
        for path, tree in self._trees.items():
            for node, scope in _with_scopes(tree, tree):
                self._expressions[type(node)].append((path, node, scope))

    def spot(self, fault):
        sound, near = _parse(fault.sound), _parse(fault.near or fault.sound)
        spots = []
        for path, node, scope in self._expressions[type(sound)]:
            if _matches(sound, node, bound := {}):
                others = (both for n in ast.walk(scope) if _matches(near, n, both := dict(bound)))
                if (bound := next(others, None)) is not None:
                    spots.append(Spot(path, node, bound))
        if len(spots) != 1:
            places = [f"{spot.path}:{spot.node.lineno}" for spot in spots]
            raise LookupError(f"`{fault.sound}` must fit one place, but fits {places}.")
        return spots[0]

    def plant(self, faults):
        """Rewrite the files. They behave as before while no switch is on."""
        spots = {fault: self.spot(fault) for fault in faults}
        for fault, (path, node, bound) in spots.items():
            is_on = _parse(f"__import__('os').environ.get({SWITCH!r}) == {fault.test!r}")
            broken = _Filling(bound).visit(_parse(fault.broken))
            _Swapping(node, ast.IfExp(is_on, broken, node)).visit(self._trees[path])
            path.write_text(ast.unparse(self._trees[path]), "utf-8")


def _parse(pattern):
    return ast.parse(re.sub(r"\$(?=\w)", _ANY, pattern), mode="eval").body


def _with_scopes(parent, scope):
    """Yield each node below `parent`, with the function or module that it lies in."""
    for node in ast.iter_child_nodes(parent):
        yield node, scope
        yield from _with_scopes(node, node if isinstance(node, ast.FunctionDef) else scope)


def _matches(pattern, node, bound):
    """Compare two trees, and note in `bound` what each placeholder stands for."""
    name = pattern.id if isinstance(pattern, ast.Name) else pattern
    if isinstance(name, str) and name.startswith(_ANY):
        is_fit = isinstance(node, ast.expr | str) and not isinstance(node, ast.Constant)
        return is_fit and _matches(bound.setdefault(name, node), node, {})
    if type(pattern) is not type(node):
        return False
    if isinstance(pattern, list):
        pairs = zip(pattern, node, strict=False)
        return len(pattern) == len(node) and all(_matches(*pair, bound) for pair in pairs)
    if isinstance(pattern, ast.AST):
        fields = ast.iter_fields(pattern)
        return all(_matches(value, getattr(node, field), bound) for field, value in fields)
    return pattern == node


class _Filling(ast.NodeTransformer):
    def __init__(self, bound):
        self._bound = bound

    def visit_Name(self, node):
        return copy.deepcopy(self._bound[node.id]) if node.id.startswith(_ANY) else node

    def visit_Attribute(self, node):
        node.attr = self._bound[node.attr] if node.attr.startswith(_ANY) else node.attr
        return self.generic_visit(node)


class _Swapping(ast.NodeTransformer):
    def __init__(self, old, new):
        self._old, self._new = old, new

    def visit(self, node):
        return self._new if node is self._old else self.generic_visit(node)
