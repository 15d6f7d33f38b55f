"""The names that docs/library.md calls public exist, and the examples need no others."""

import ast
import pkgutil
import re

import pytest

from tests.support.studies import ROOT


def public_names():
    """Read the table's first column, where a bare name shares the module of the one before it."""
    for cell in re.findall(r"^\| (`.+?) \|", (ROOT / "docs/library.md").read_text(), re.M):
        first, *others = re.findall(r"`(.+?)`", cell)
        yield first
        yield from (n if "." in n else f"{first.rpartition('.')[0]}.{n}" for n in others)


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("name", list(public_names()))
def test_a_public_name_imports(name):
    module, _, attribute = name.rpartition(".")
    assert hasattr(pkgutil.resolve_name(f"{module}:"), attribute)


def test_the_examples_import_only_public_names():
    paths = (p for p in (ROOT / "examples").rglob("*.py") if ".snakemake" not in p.parts)
    names = {name for path in paths for name in imported_names(path)}
    ours = {name for name in names if name.partition(".")[0] == "heldout"}
    assert "heldout.workflow.SNAKEFILE" in ours
    assert ours - {"heldout", *public_names()} == set()
