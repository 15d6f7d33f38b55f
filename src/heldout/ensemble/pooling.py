"""The choices for the mean of all splits' ensembles, which new rows and external sets get."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.select import Select
from heldout.core.arrays import Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.ensemble.conformal import fit_conformal
from heldout.ensemble.members import load_aligned
from heldout.ensemble.record import Choices, Selection, mean_scores
from heldout.ensemble.threshold import threshold_for
from heldout.ensemble.weights import best_of
from heldout.splits.assignment import load_partition
from heldout.splits.units import codes_of


def best_on_average(selections: Sequence[Choices]) -> str:
    first, scores = selections[0], mean_scores(selections)
    return str(best_of({n: scores[n] for n in scores if n not in first.outside}, first.metric))


def pool(
    select: Select,
    selections: Sequence[Selection],
    outcomes: Sequence[Outcome],
    ensembles: Sequence[Predictions],
    rows: Integers | None = None,
) -> Choices:
    """Make the choices for the mean of all splits' ensembles, from their validation rows.

    `rows` numbers those rows, so that one which several splits have is known as one.
    """
    first = selections[0]
    threshold, conformal, evidence = None, None, {}
    pooled = Predictions(ensembles[0].task, np.concatenate([e.values for e in ensembles]))
    if first.threshold is not None:
        threshold, evidence["threshold"] = threshold_for(
            select.threshold, Outcome.join(outcomes), pooled
        )
    if select.conformal:
        conformal = fit_conformal(select.conformal, Outcome.join(outcomes), pooled, rows)
    return Choices(
        metric=first.metric,
        best_model=best_on_average(selections),
        scores=mean_scores(selections),
        outside=first.outside,
        threshold=threshold,
        conformal=conformal,
        baseline=np.mean([selection.baseline for selection in selections], axis=0).tolist(),
        winners={
            model: winner
            for model, winner in first.winners.items()
            if all(selection.winners[model] == winner for selection in selections)
        },
        evidence=evidence,
    )


def pool_files(
    select: Select,
    samples: Path,
    assignments: Sequence[Path],
    selections: Sequence[Path],
    ensembles: Sequence[Path],
) -> Choices:
    validations = [load_partition(samples, path, "validation", columns=[]) for path in assignments]
    return pool(
        select,
        [Selection.load(path) for path in selections],
        [validation.outcome for validation in validations],
        list(map(load_aligned, ensembles, validations)),
        codes_of(pa.chunked_array([part for its in validations for part in its.ids.chunks])),
    )
