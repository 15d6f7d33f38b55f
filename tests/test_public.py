"""The names that docs/python.md calls public exist, and the examples need no others."""

import ast
import pkgutil
import re
import subprocess
import sys

import pytest

from tests.support.studies import ROOT


def public_names():
    """Read the table's first column, where a bare name shares the module of the one before it."""
    table = (ROOT / "docs/python.md").read_text().split("## Public names")[1]
    for cell in re.findall(r"^\| (`.+?) \|", table, re.M):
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


@pytest.mark.parametrize("name", [name for name in public_names() if name.count(".") > 1])
def test_a_public_path_is_the_home_of_its_code(name):
    module, _, attribute = name.rpartition(".")
    assert getattr(pkgutil.resolve_name(f"{module}:{attribute}"), "__module__", module) == module


# Snakemake's plugins may import pandas themselves, so this lists only what heldout asks for.
LISTING_IMPORTS = """
import builtins, pkgutil, snakemake.api
def listing(name, importer=None, *rest, real=builtins.__import__, **more):
    if (importer or {}).get("__name__", "").startswith("heldout"):
        print(name.partition(".")[0])
    return real(name, importer, *rest, **more)
builtins.__import__ = listing
from heldout.config.kinds import KINDS
from heldout.core.task import TASKS
for name in (*KINDS.values(), *TASKS.values()):
    pkgutil.resolve_name(name)
"""


def test_planning_a_run_imports_no_heavy_library():
    rules = [ROOT / "Snakefile", *(ROOT / "workflow/rules").glob("*.smk")]
    lines = [line for path in rules for line in re.findall("^from .*", path.read_text(), re.M)]
    command = [sys.executable, "-c", LISTING_IMPORTS + "\n".join(lines)]
    imported = set(subprocess.check_output(command, text=True).split())
    assert {"pydantic", "snakemake"} < imported
    assert imported & {"matplotlib", "pandas", "pyarrow", "scipy", "sklearn", "torch"} == set()
