"""Checking each equation against the whole table, before anything trains."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from heldout.config.kinds import of_its_kind
from heldout.config.study import Config
from heldout.core.samples import SamplesFile, load_schema
from heldout.errors import HeldoutError
from heldout.models.equation.fitted import StoredEquation
from heldout.models.equation.settings import EquationSettings
from heldout.models.formulas.syntax import nodes_of
from heldout.models.formulas.values import require_levels
from heldout.phrases import quoted, some
from heldout.reading.categories import spelling_key

log = logging.getLogger(__name__)


def check_equations(config: Config, samples: Path) -> None:
    for name in config.models:
        for model in config.variants([name]):
            if isinstance(model, EquationSettings):
                _check(model, samples, f"models.{name}.terms")


def check_external(models: Mapping[str, Any], study: Path, external: Path) -> None:
    """Refuse what an equation can't predict, before a look is spent. `models` are as stored."""
    for name, model in ((name, its) for name, its in models.items() if its["kind"] == "equation"):
        schema, key = load_schema(study), f"models.{name}.terms"
        equation = StoredEquation.of(of_its_kind(model), schema.task, schema.types, key)
        known, new = (SamplesFile(its).load(equation.columns).table for its in (study, external))
        equation.outputs(new)
        for column in (its for its in equation.columns if schema.types[its] == "categorical"):
            if unseen := {*pc.unique(new[column]).to_pylist()} - {
                *pc.unique(known[column]).to_pylist()
            }:
                raise HeldoutError(
                    f"The external set has {some(sorted(unseen))} in {quoted(column)}, and the "
                    f"study has not, so the equation {quoted(name)} would take that for the "
                    "reference level. Code the column as the study does."
                )


def _check(model: EquationSettings, samples: Path, key: str) -> None:
    schema = load_schema(samples)
    equation = StoredEquation.of(model, schema.task, schema.types, key)
    table = SamplesFile(samples).load(equation.columns).table
    factors = [factor for term in equation.terms for factor in term.factors]
    for factor in factors:
        require_levels(factor, table, key)
    equation.outputs(table)
    nodes = [node for factor in factors for node in nodes_of(factor) if node[0] == "is"]
    for name in (name for name in equation.columns if schema.types[name] == "categorical"):
        named = {spelling_key(level) for _, column, level in nodes if column == name}
        levels = sorted(pc.unique(table[name]).to_pylist())
        if len(others := [its for its in levels if spelling_key(its) not in named]) > 1:
            log.warning(
                f"{key}: no term names {some(others)} in {quoted(name)}, so all of them count as "
                "the reference level."
            )
