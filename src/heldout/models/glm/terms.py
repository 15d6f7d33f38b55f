"""The terms that a reader sees: in the columns' own units, and against reference levels."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from heldout.core.arrays import Floats
from heldout.features.preprocessing import Categorical, Date, Encoder, Preprocessing
from heldout.models.glm.design import Block, Imputer
from heldout.reading.categories import spelling_key

INTERCEPT = "(intercept)"
_MISSING = "(missing)"


@dataclass(frozen=True)
class Term:
    name: str
    column: str
    position: int
    """Of its input in the design matrix."""
    against: int | None = None
    """The position of the reference level's input."""
    reference: str = ""
    is_flag: bool = False
    """Whether it marks the rows that lack a number."""
    has_ratio: bool = True
    """False if it can't change while the other terms stay as they are."""
    note: str = ""


class Terms:
    """Every level has an input, so the reference levels change the terms and never the fit."""

    def __init__(
        self, blocks: Mapping[str, Block], preprocessing: Preprocessing, wanted: Mapping[str, str]
    ) -> None:
        self.each: list[Term] = []
        self.lacking: list[str] = []
        """The columns that have no term for the reference level that was asked for."""
        centers: list[float] = []
        scales: list[float] = []
        self._references: list[int] = []
        for name, block in blocks.items():
            encoder, start = preprocessing.features[name], len(centers)
            if isinstance(encoder, Categorical):
                self._add_levels(name, encoder, block, start, wanted.get(name))
            else:
                self.each += _of_a_number(name, encoder, block, start)
            centers += block.centers
            scales += block.scales
        for each in preprocessing.molecules.columns() if preprocessing.molecules else []:
            note = "per unit of log(1 + count)" if each.kind == "fingerprint" else "on scaled ranks"
            name = f"{each.column} ({each.kind} {each.name})"
            self.each.append(Term(name, each.column, len(centers), note=note))
            centers.append(0)
            scales.append(1)
        self._centers, self._scales = np.array(centers), np.array(scales)

    def in_own_units(self, weights: Floats) -> Floats:
        """Map an intercept and the inputs' weights, along axis 0, to an intercept and the terms."""
        slopes = (weights[1:].T / self._scales).T
        intercept = weights[0] - np.tensordot(self._centers, slopes, 1)
        intercept += slopes[self._references].sum(axis=0)
        terms = slopes[[term.position for term in self.each]]
        for at, term in enumerate(self.each):
            if term.against is not None:
                terms[at] -= slopes[term.against]
        return np.concatenate([intercept[None], terms])

    def if_missing(self, imputer: Imputer, columns: Collection[str]) -> dict[str, dict[str, float]]:
        """Return the equation that gives each term of these columns from the other terms."""
        weights = np.zeros((1 + len(self._centers), len(imputer.intercepts)))
        weights[: 1 + weights.shape[1]] = np.column_stack([imputer.intercepts, imputer.slopes]).T
        equations = {}
        for term in (term for term in self.each if term.column in columns):
            intercept, *slopes = (
                self.in_own_units(weights[:, term.position]) * self._scales[term.position]
            )
            equations[term.name] = {INTERCEPT: intercept + self._centers[term.position]} | {
                other.name: slope
                for other, slope in zip(self.each, slopes, strict=True)
                if other.column != term.column and other.position < weights.shape[1]
            }
        return equations

    def sizes(self) -> Floats:
        """Return how far a unit of the inputs' weights can move the intercept and each term."""
        of_terms = 1 / self._scales[[term.position for term in self.each]]
        return np.array([1 + np.abs(self._centers / self._scales).sum(), *of_terms])

    def _add_levels(
        self, name: str, encoder: Categorical, block: Block, start: int, wanted: str | None
    ) -> None:
        levels = [_MISSING if each.name is None else each.name for each in encoder.columns(name)]
        base = position_of(wanted, levels)
        if base is None or not block.centers[base]:
            is_real = [level is not None for level in encoder.levels] + [False]
            base = max(range(len(levels)), key=lambda at: (is_real[at], block.centers[at]))
            self.lacking += [] if wanted is None else [name]
        self._references.append(start + base)
        self.each += [
            Term(f"{name}={level}", name, start + at, start + base, levels[base])
            for at, level in enumerate(levels)
            if at != base and block.centers[at]
        ]


def position_of(wanted: str | None, levels: list[str]) -> int | None:
    """Find a level as it is written or, failing that, in another spelling."""
    if wanted is None:
        return None
    if wanted in levels:
        return levels.index(wanted)
    keys = [spelling_key(level) for level in levels]
    return keys.index(spelling_key(wanted)) if spelling_key(wanted) in keys else None


def _of_a_number(name: str, encoder: Encoder, block: Block, start: int) -> Iterator[Term]:
    note = "per day since 1970-01-01" if isinstance(encoder, Date) else ""
    if block.knots:
        note = f"spline with knots at {', '.join(f'{knot:.10g}' for knot in block.knots)}"
    for at, each in enumerate(encoder.columns(name), start):
        if each.kind == "numeric":
            yield Term(name, name, at, has_ratio=not block.knots, note=note)
        elif each.kind == "cycle":
            yield Term(f"{name} ({each.name})", name, at, has_ratio=False)
        elif not block.is_imputed:
            mean = "" if encoder.type == "time-of-day" else f"{block.centers[0]:.10g}"
            yield Term(f"{name}={_MISSING}", name, at, reference=mean, is_flag=True)
    for at in range(len(block.knots) - 2):
        position = start + encoder.width + at
        yield Term(name + "'" * (at + 1), name, position, has_ratio=False, note=note)
