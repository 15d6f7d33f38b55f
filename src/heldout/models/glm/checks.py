"""Checking each glm's keys against the whole table, before anything trains.

A fit can't do this: one fold may lack a level, or some values, that the table has.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from heldout.config.grids import candidates_of
from heldout.config.kinds import of_its_kind
from heldout.core.samples import SamplesFile, load_schema
from heldout.core.task import Task
from heldout.errors import HeldoutError
from heldout.models.formulas.syntax import columns_of
from heldout.models.formulas.values import FEATURES, require_levels, values_of
from heldout.models.glm.factors import SOURCE, factors_of
from heldout.models.glm.settings import GlmSettings
from heldout.models.glm.terms import position_of
from heldout.phrases import counted, only_if, quoted, suggestion
from heldout.reading.names import ColumnFinder, chosen_columns


def check_glms(models: Mapping[str, Mapping[str, Any]], samples: Path) -> None:
    glms = {name: of_its_kind(dict(keys)) for name, keys in models.items() if keys["kind"] == "glm"}
    for name, glm in glms.items():
        for model in [each.model for each in candidates_of(glm).values()] or [glm]:
            if isinstance(model, GlmSettings) and (
                model.formula or model.splines or model.reference or model.missing_indicators
            ):
                _check(model, samples, f"models.{name}.")


def _check(model: GlmSettings, samples: Path, key: str) -> None:
    schema = load_schema(samples)
    finder = ColumnFinder([*schema.inputs, *schema.sources], FEATURES)
    for name in model.columns.features or [] if model.formula else []:
        finder.find(name, f"{key}formula")
    own = chosen_columns(model.columns, schema.inputs, key)
    kinds = {name: kind for name, kind in schema.features.items() if name in own}
    factors = [its for its in factors_of(model, kinds, key)[0] if its.knots or not its.is_a_column]
    flagged_columns(model.missing_indicators, kinds, key)
    wanted = reference_levels(model.reference, kinds, schema.task, schema.targets, key)
    columns = columns_of(*(factor.expression for factor in factors))
    table = SamplesFile(samples).load(list(dict.fromkeys([*columns, *wanted]))).table
    for factor in factors:
        require_levels(factor.expression, table, f"{key}formula")
        values = values_of(factor.expression, table, factor.name)
        if (count := len(np.unique(values[~np.isnan(values)]))) < (factor.knots or 0):
            raise HeldoutError(
                f"{key}{'splines' if model.splines else 'formula'}: {quoted(factor.name)} has "
                f"{counted(count, 'distinct value')}, too few for {factor.knots} knots. Give it no "
                "spline, or list it in data.categorical."
            )
    for name, level in wanted.items():
        levels = list(schema.task.classes)
        if name in kinds:
            levels = sorted(pc.unique(table[name].drop_null()).to_pylist())
        if position_of(level, levels) is None:
            raise HeldoutError(
                f"{key}reference: {quoted(name)} has no level {quoted(level)}. "
                + suggestion(level, levels)
            )


def flagged_columns(names: Sequence[str], kinds: Mapping[str, str], key: str) -> list[str]:
    return [ColumnFinder(kinds, SOURCE).find(name, f"{key}missing_indicators") for name in names]


def reference_levels(
    reference: Mapping[str, str],
    kinds: Mapping[str, str],
    task: Task,
    targets: Sequence[str],
    key: str,
) -> dict[str, str]:
    """A multiclass target has a reference level too."""
    finder = ColumnFinder([*kinds, *only_if(task.has_an_output_per_class, list(targets))], SOURCE)
    levels = {finder.find(name, f"{key}reference"): level for name, level in reference.items()}
    for name in levels:
        if kinds.get(name, "categorical") != "categorical":
            raise HeldoutError(
                f"{key}reference: {quoted(name)} is a {kinds[name]} column, which has no levels. "
                "Remove it here, or list it in data.categorical."
            )
    return levels
