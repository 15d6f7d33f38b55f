"""The terms that a reader sees: in the columns' own units, and against reference levels."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import sparse

from heldout.core.arrays import Floats
from heldout.features.preprocessing import Categorical, Date
from heldout.models.glm.design import Design, Imputer
from heldout.phrases import listed, only_if
from heldout.reading.categories import spelling_key

INTERCEPT = "(intercept)"
_MISSING = "(missing)"
_Sum = dict[frozenset[int], float]
"""An input as a weighted sum of terms, which go by their parts' positions."""


@dataclass(frozen=True)
class Term:
    name: str
    column: str
    """Or the columns, as a message names them."""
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
    written: str = ""
    """How an equation has it, if not by its name."""
    multiplies: tuple["Term", ...] = ()
    """The parts of an interaction."""

    @property
    def parts(self) -> tuple["Term", ...]:
        return self.multiplies or (self,)


class Terms:
    """Every level has an input, so the reference levels change the terms and never the fit."""

    def __init__(self, design: Design, wanted: Mapping[str, str]) -> None:
        self.lacking: list[str] = []
        """The columns that have no term for the reference level that was asked for."""
        self._design, self._at_zero, self._references = design, dict[str, str](), list[int]()
        self._centers = [center for block in design.blocks.values() for center in block.centers]
        self._scales = [scale for block in design.blocks.values() for scale in block.scales]
        by_factor = {
            name: list(
                self._of_levels(name, encoder, wanted.get(name))
                if isinstance(encoder := design.encoder(name), Categorical)
                else self._of_a_number(name)
            )
            for name in design.blocks
        }
        shared = Counter(design.sources.values())
        self.each = [
            replace(
                term,
                has_ratio=term.has_ratio and (term.is_flag or shared[term.column] == 1),
                note=self._noted(term.note, [name]) if not term.is_flag else term.note,
            )
            for name, terms in by_factor.items()
            for term in terms
        ]
        molecules = design.preprocessing.molecules
        for each in molecules.columns() if molecules else []:
            note = "per unit of log(1 + count)" if each.kind == "fingerprint" else "on scaled ranks"
            name = f"{each.column} ({each.kind} {each.name})"
            self.each.append(Term(name, each.column, len(self._centers), note=note))
            self._centers.append(0)
            self._scales.append(1)
        sums = self._sums()
        self._add_interactions(sums)
        keys = [frozenset(part.position for part in term.parts) for term in self.each]
        rows = {key: row for row, key in enumerate([frozenset[int](), *keys])}
        cells = [(0, 0, 1.0)]
        cells += [(rows[key], at, by) for at, its in enumerate(sums, 1) for key, by in its.items()]
        of_term, of_input, values = zip(*cells, strict=True)
        self._map = sparse.csr_array((values, (of_term, of_input)), (len(rows), 1 + len(sums)))

    def in_own_units(self, weights: Floats) -> Floats:
        """Map an intercept and the inputs' weights, along axis 0, to an intercept and the terms."""
        mapped = self._map @ weights.reshape(len(weights), -1)
        return np.asarray(mapped).reshape(1 + len(self.each), *weights.shape[1:])

    def if_missing(self, imputer: Imputer) -> dict[str, dict[str, float]]:
        """Return the equation that gives each term of an imputed column from the other terms."""
        design, width = self._design, len(imputer.intercepts)
        columns = {design.sources[name] for name, its in design.blocks.items() if its.is_imputed}
        weights = np.zeros((self._map.shape[1], width))
        weights[: 1 + width] = np.column_stack([imputer.intercepts, imputer.slopes]).T
        main_effects, equations = [term for term in self.each if term.position < width], {}
        for term in (term for term in main_effects if term.column in columns):
            intercept, *slopes = (
                self.in_own_units(weights[:, term.position]) * self._scales[term.position]
            )
            equations[term.name] = {INTERCEPT: intercept + self._centers[term.position]} | {
                other.name: slope
                for other, slope in zip(main_effects, slopes, strict=False)
                if other.column != term.column
            }
        return equations

    def sizes(self) -> Floats:
        """Return how far a unit of the inputs' weights can move the intercept and each term."""
        return np.asarray(abs(self._map).sum(axis=1))

    def _sums(self) -> list[_Sum]:
        """Write each input of a main effect. A reference level's is 1 minus the other levels'."""
        scalings = zip(self._centers, self._scales, strict=True)
        sums: list[_Sum] = [{frozenset(): -center / scale} for center, scale in scalings]
        for term in self.each:
            sums[term.position][frozenset([term.position])] = 1 / self._scales[term.position]
            if term.against is not None:
                sums[term.against][frozenset([term.position])] = -1
        for at in self._references:
            sums[at][frozenset()] += 1
        return sums

    def _add_interactions(self, sums: list[_Sum]) -> None:
        """A product of centred inputs also holds a share of each term of a lower order."""
        at_position = {term.position: term for term in self.each}
        for names in self._design.interactions:
            for positions in product(*map(self._design.multiplied, names)):
                if all(at in at_position for at in positions):
                    parts = tuple(at_position[at] for at in positions)
                    self.each.append(_product(parts, len(sums), self._noted("", names)))
                expanded: _Sum = {}
                for shares in product(*(sums[at].items() for at in positions)):
                    keys, values = zip(*shares, strict=True)
                    expanded[frozenset().union(*keys)] = math.prod(values)
                sums.append(expanded)

    def _noted(self, note: str, names: Sequence[str]) -> str:
        """Say where an effect holds, if an interaction lets it differ elsewhere."""
        larger = (its for its in self._design.interactions if set(names) < set(its))
        others = dict.fromkeys(name for its in larger for name in its if name not in names)
        where = f"where {listed(self._at_zero[name] for name in others)}" if others else ""
        return "; ".join(filter(None, [note, where]))

    def _of_levels(self, name: str, encoder: Categorical, wanted: str | None) -> Iterator[Term]:
        shares, start = self._design.blocks[name].centers, self._design.spans[name].start
        levels = [_MISSING if each.name is None else each.name for each in encoder.columns(name)]
        base = position_of(wanted, levels)
        if base is None or not shares[base]:
            is_real = [level is not None for level in encoder.levels] + [False]
            # Rounded, so that levels of equal weight tie in any unit of the weights.
            base = max(range(len(levels)), key=lambda at: (is_real[at], round(shares[at], 10)))
            self.lacking += [] if wanted is None else [name]
        self._references.append(start + base)
        self._at_zero[name] = f"{name} is {levels[base]}"
        for at, own in enumerate(f"{name}={level}" for level in levels):
            if at != base and shares[at]:
                yield Term(own, name, start + at, start + base, levels[base], written=f"[{own}]")

    def _of_a_number(self, name: str) -> Iterator[Term]:
        design = self._design
        block, encoder, start = design.blocks[name], design.encoder(name), design.spans[name].start
        column, mean, first = design.sources[name], f"{block.centers[0]:.10g}", name
        self._at_zero[name] = f"{name} is 0"
        notes = only_if(isinstance(encoder, Date), ["per day since 1970-01-01"])
        if block.knots:
            notes = [f"spline with knots at {', '.join(f'{knot:.10g}' for knot in block.knots)}"]
        elif block.computed:
            match block.computed.expression:
                case ["/", ["column", own], float(unit)]:
                    first = f"{own}, per {unit:.10g}"
        note = "; ".join(notes)
        if block.computed and block.computed.is_flagged_elsewhere:
            notes.append(f"counts as {mean} if missing")
        for at, each in enumerate(encoder.columns(name), start):
            if each.kind == "numeric":
                has_ratio, own = not block.knots, "; ".join(notes)
                yield Term(first, column, at, has_ratio=has_ratio, note=own, written=name)
            elif each.kind == "cycle":
                yield Term(f"{name} ({each.name})", column, at, has_ratio=False)
            elif not block.is_imputed:
                reference = only_if(encoder.type != "time-of-day", mean)
                yield Term(f"{name}={_MISSING}", column, at, reference=reference, is_flag=True)
        for at in range(len(block.knots) - 2):
            position = start + encoder.width + at
            yield Term(name + "'" * (at + 1), column, position, has_ratio=False, note=note)


def position_of(wanted: str | None, levels: list[str]) -> int | None:
    """Find a level as it is written or, failing that, in another spelling."""
    if wanted is None:
        return None
    if wanted in levels:
        return levels.index(wanted)
    keys = [spelling_key(level) for level in levels]
    return keys.index(spelling_key(wanted)) if spelling_key(wanted) in keys else None


def _product(parts: tuple[Term, ...], position: int, note: str) -> Term:
    return Term(
        " × ".join(part.name for part in parts),
        " × ".join(part.column for part in parts),
        position,
        has_ratio=all(part.has_ratio for part in parts),
        note=note,
        written=" × ".join(part.written or part.name for part in parts),
        multiplies=parts,
    )
