"""A module's definitions, each reduced to what it computes and to the names that it uses."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from heldout.storage.files import replacing

_PLAIN_DECORATORS = {"property", "cached_property", "classmethod", "staticmethod", "contextmanager"}


class Definition(NamedTuple):
    digest: str
    names: list[str]
    attributes: list[str]
    imports: dict[str, str]
    """Those that it makes itself. Each local name stands for "module" or "module:name"."""
    bases: list[str]


Definitions = dict[str, Definition]
"""By "name", or "Class.member". A module's imports are under "", with its other statements."""


@cache
def definitions_in(path: Path) -> Definitions:
    """Parsing all of heldout takes a second, which every run would pay, so it is kept on disk."""
    source = path.read_bytes()
    kept = user_cache_path("heldout") / hashlib.sha256(_own_source() + source).hexdigest()
    with suppress(OSError, ValueError):
        return {name: Definition(*each) for name, each in json.loads(kept.read_bytes()).items()}
    found = _definitions(_WithoutWords().visit(ast.parse(source)))
    with suppress(OSError), replacing(kept) as scratch:
        scratch.write_text(json.dumps(found))
    return found


@cache
def _own_source() -> bytes:
    return Path(__file__).read_bytes()


class _WithoutWords(ast.NodeTransformer):
    """Drops what is only there for people: docstrings, messages and functions' annotations."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        match node.value:
            case ast.Constant() | ast.Call(func=ast.Attribute(value=ast.Name("log"))):
                return None
        return self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):
            node.exc.args, node.exc.keywords = [], []
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        is_for_mypy = isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
        return node.orelse if is_for_mypy else self.generic_visit(node)


def _definitions(module: ast.Module) -> Definitions:
    nodes: dict[str, list[ast.AST]] = {"": []}
    for statement in module.body:
        for name in list(_names_bound(statement)) or [""]:
            nodes.setdefault(name, []).append(statement)
        if isinstance(statement, ast.ClassDef):
            for member in list(filter(_is_optional, statement.body)):
                statement.body.remove(member)
                nodes.setdefault(f"{statement.name}.{next(_names_bound(member))}", []).append(
                    member
                )
    return {name: _described(its) for name, its in nodes.items()}


def _names_bound(statement: ast.stmt) -> Iterator[str]:
    match statement:
        case ast.FunctionDef() | ast.ClassDef():
            yield statement.name
        case ast.Assign() | ast.AnnAssign():
            stored = (n for n in ast.walk(statement) if isinstance(n, ast.Name))
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            inside = {node for target in targets for node in ast.walk(target)}
            yield from (n.id for n in stored if n in inside and isinstance(n.ctx, ast.Store))


def _is_optional(member: ast.stmt) -> bool:
    """Say whether a method or a constant of a class does nothing unless some code names it."""
    names = list(_names_bound(member))
    if len(names) != 1 or names[0].startswith(("__", "model_")):
        return False
    if isinstance(member, ast.FunctionDef):
        return _PLAIN_DECORATORS.issuperset(map(ast.unparse, member.decorator_list))
    return not isinstance(member, ast.AnnAssign) or "ClassVar" in ast.unparse(member.annotation)


def _described(statements: list[ast.AST]) -> Definition:
    nodes = [node for statement in statements for node in ast.walk(statement)]
    code = [s for s in statements if not isinstance(s, ast.Import | ast.ImportFrom)]
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return Definition(
        digest=hashlib.sha256("\n".join(map(ast.unparse, code)).encode()).hexdigest(),
        names=sorted({node.id for node in nodes if isinstance(node, ast.Name)}),
        attributes=sorted(attributes),
        imports=dict(_imports(nodes)),
        bases=[ast.unparse(b) for s in statements if isinstance(s, ast.ClassDef) for b in s.bases],
    )


def _imports(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((a.asname or a.name.partition(".")[0], a.name) for a in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((a.asname or a.name, f"{node.module}:{a.name}") for a in node.names)
