"""Whether there were enough rows, by Riley's criteria."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from heldout.audit.sample_size import ASSUMED_FIT, about_weights, fit_of, rows_needed
from heldout.config.models import Trainable
from heldout.models.equation.kind import Equation
from heldout.models.glm.factors import factors_of
from heldout.models.glm.kind import Glm
from heldout.phrases import counted, listed, only_if
from heldout.reading.names import chosen_columns
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.tables import Row, Table

_REGRESSIONS = ("glm", "linear")
_FITS = (0.01, 0.9)
"""Outside this range, the criteria ask for absurdly many rows or stop depending on the fit."""


@dataclass(frozen=True)
class _Needs:
    rows: int
    groups: int
    parameters: int
    assumed: dict[str, int]
    r2: float
    source: str
    """Where the `r2` is from."""
    observed: dict[str, int]
    """At the `r2` of this report's score. Empty if there is none to speak of."""
    worth: int | None
    """If the rows' weights differ, the size of a random sample that would tell as much."""

    def counted(self, rows: int) -> float:
        """Put some of the training rows in the criteria's terms."""
        return rows * (self.worth or self.rows) / self.rows


def size_table(evidence: Evidence) -> Table | None:
    if not (needs := _needs(evidence)):
        return None
    rows = [
        Row([name, f"{count:,}", f"{needs.observed[name]:,}" if needs.observed else ""])
        for name, count in needs.assumed.items()
    ]
    at_hand = {
        "Rows that the model was trained on": needs.rows,
        "The random sample that they are worth, by their weights": needs.worth,
    }
    rows += [
        Row([name, f"{count:,}", only_if(needs.observed, f"{count:,}")], "strong")
        for name, count in at_hand.items()
        if count
    ]
    header = ["Criterion", f"If R² is {ASSUMED_FIT}", f"If R² is {needs.r2:.2f}"]
    note = (
        f"For a regression with {counted(needs.parameters, 'parameter')}, counting each level of a "
        "category but one, and every term for a spline, a date or a missing value. Trees and "
        "networks need more rows. "
        f"Riley et al. assume {ASSUMED_FIT} when no earlier study gives an R²."
        + only_if(needs.observed, f" The other R² is {needs.r2:.2f}, {needs.source}.")
        + only_if(evidence.task.predicts_probabilities, " R² is Nagelkerke's.")
    )
    return Table("Rows needed, by Riley's criteria", header, rows, note)


def size_verdict(evidence: Evidence) -> Verdict | None:
    if not (needs := _needs(evidence)):
        return None
    both = [max(its.values()) for its in (needs.assumed, needs.observed) if its]
    reason = size_sentence(evidence)
    question = f"Were there enough rows{only_if(evidence.external, ' to develop it')}?"
    if needs.counted(needs.rows) < min(both):
        reason += " Another sample could give quite another model."
        return Verdict(question, "No.", reason, "trust", is_warning=True)
    if needs.counted(needs.groups) < max((needs.observed or needs.assumed).values()):
        return Verdict(question, "Perhaps not.", reason, "trust", is_warning=True)
    proviso = only_if(needs.counted(needs.groups) < max(both), ", if it is as strong as it looks")
    models = evidence.config.models
    if others := [its for its in evidence.weighted_models if models[its].kind not in _REGRESSIONS]:
        reason += f" The criteria don't cover {listed(others)}, which may need many more."
        return Verdict(question, f"Enough for a regression{proviso}.", reason, "trust")
    return Verdict(question, f"Yes{proviso}.", reason, "trust")


def size_sentence(evidence: Evidence) -> str:
    if not (needs := _needs(evidence)):
        return ""
    assumed, observed = (max(its.values(), default=0) for its in (needs.assumed, needs.observed))
    asked = f"{assumed:,} rows at an assumed R² of {ASSUMED_FIT}"
    if observed not in (0, assumed):
        asked += f", or {observed:,} at an R² of {needs.r2:.2f}, {needs.source}"
    trained = "The model was trained on"
    if len(evidence.audits) > 1 and not evidence.config.split.refit:
        trained = "Each split's model was trained on at least"
    groups = (
        f", which come from only {needs.groups:,} values of "
        f"{evidence.quoted(evidence.config.split.group)}"
    )
    return (
        f"For a regression with {counted(needs.parameters, 'parameter')}, Riley's criteria ask for "
        f"{asked}. {trained} "
        f"{counted(needs.rows, 'row')}{only_if(needs.groups < needs.rows, groups)}."
        + (about_weights(needs.worth) if needs.worth else "")
    )


def _needs(evidence: Evidence) -> _Needs | None:
    task, split = evidence.task, evidence.config.split
    if task.targets or evidence.is_published or not (parameters := _parameters(evidence)):
        return None
    # Only a refit learns from validation rows, and it has at least the rows of any split.
    audits = filter(None, [*evidence.audits, evidence.refit_audit])
    names = ["train", *only_if(split.refit, ["validation"])]
    parts = (max if split.refit else min)(
        (
            [audit.partitions[name] for name in names if name in audit.partitions]
            for audit in audits
        ),
        key=lambda its: sum(part.rows for part in its),
    )
    baseline = list(map(fmean, zip(*(its.baseline for its in evidence.selections), strict=True)))
    needed = partial(rows_needed, task, parts[0], baseline, parameters)
    if not (assumed := needed(ASSUMED_FIT)):
        return None
    score = evidence.internal or evidence.overall
    fit = fit_of(score.ensemble.metrics, score.baseline.metrics)
    r2 = min(round(fit, 2), _FITS[1])  # So that a reader gets the same sizes from what is printed.
    observed = needed(r2) if r2 >= _FITS[0] else {}
    source = "seen in the study's own test rows" if evidence.internal else "seen here"
    if round(fit, 2) > r2:
        source = f"the most that is assumed, though {fit:.2f} was {source}"
    else:
        source = f"as {source}"
    rows = sum(part.rows for part in parts)
    groups = sum(part.groups for part in parts) if split.group else rows
    worth = sum((part.population or part).rows for part in parts) if parts[0].population else None
    return _Needs(rows, groups, parameters, assumed, r2, source, observed, worth)


def _parameters(evidence: Evidence) -> int:
    """Count the terms of the largest model in the ensemble. Text and molecules have no count."""
    config, described, used = evidence.config, evidence.characteristics, evidence.used_columns
    if not described or not used or not used <= described.parameters.keys():
        return 0
    counts = []
    for name in config.in_the_ensemble:
        # Of a grid, the candidates that lost count too, and so do columns that were not kept.
        if name in evidence.glms and name not in (*config.grids, *evidence.signatures):
            counts.append(len({its.term for its in evidence.glms[name].coefficients}) - 1)
            continue
        for model in map(config.model, config.candidates(name)):
            if isinstance(model, Equation):
                counts.append(0)  # Its coefficients are given.
            elif isinstance(model, Trainable):
                columns = chosen_columns(model.columns, list(evidence.columns), "")
                sizes = {its: described.parameters[its] for its in columns}
                if isinstance(model, Glm):
                    sizes = _of_each_term(
                        model, {its: evidence.columns[its] for its in sizes}, sizes
                    )
                counts.append(sum(sizes.values()))
    return max(counts)


def _of_each_term(model: Glm, kinds: Mapping[str, str], sizes: Mapping[str, int]) -> dict[str, int]:
    factors, interactions = factors_of(model, kinds, "")
    own = {its.name: sizes.get(its.name, 1) + (its.knots or 2) - 2 for its in factors}
    return own | {":".join(names): math.prod(own[its] for its in names) for names in interactions}
