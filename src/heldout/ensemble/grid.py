"""grid.json: a model's candidates, and those that go on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from heldout.config.select import FITTED_WEIGHTS, WeightsRule
from heldout.core.predictions import average
from heldout.core.samples import Samples
from heldout.ensemble.members import (
    ByMember,
    Gathered,
    MemberKey,
    by_model,
    load_aligned,
    model_ensembles,
)
from heldout.ensemble.weights import Judge, best_of, choose_weights
from heldout.metrics.scores import spread
from heldout.storage.records import Record, Stored


class CandidateScores(Record):
    values: dict[str, Any]
    seeds: dict[str, float | None]
    mean: float | None
    sd: float | None


class Grid(Stored):
    model: str
    metric: str
    winner: str
    candidates: dict[str, CandidateScores]
    """By "<model>/<candidate>", which is also its folder under runs/."""
    shares: dict[str, float] = {}
    """If a search's trials are averaged: the weight of each. The winner is then the heaviest."""

    @property
    def chosen(self) -> dict[str, float]:
        """The candidates that go on, with their shares."""
        return self.shares or {self.winner: 1.0}


def out_of_fold(files: Sequence[Path], samples: Samples, grids: Sequence[Path] = ()) -> Gathered:
    """Yield what members predicted as they trained, and then what each grid's choice did."""
    paths = {MemberKey.owning(file): file for file in files}
    known = {key: load_aligned(paths[key], samples) for key in sorted(paths)}
    yield from ((key, predictions, [paths[key]]) for key, predictions in known.items())
    for path in grids:
        grid = Grid.load(path)
        for winner in (key for key in known if key.model == grid.winner):
            chosen = [winner._replace(model=name) for name in grid.chosen]
            mean = average([known[key] for key in chosen], list(grid.chosen.values()))
            yield winner._replace(model=grid.model), mean, [path, *(paths[key] for key in chosen)]


def pick_winner(
    candidates: Mapping[str, dict[str, Any]],
    members: ByMember,
    judge: Judge,
    weights: WeightsRule = "equal",
) -> Grid:
    """Pick the best mean of the seeds' own validation scores. Fitted `weights` draw on all."""
    scored = {}
    for name, seeds in by_model(members).items():
        scores = {seed: judge.score(predictions) for seed, predictions in seeds.items()}
        mean, sd = spread(list(scores.values()))
        scored[name] = CandidateScores(values=candidates[name], seeds=scores, mean=mean, sd=sd)
    winner = best_of({name: scores.mean for name, scores in scored.items()}, judge.metric)
    shares: dict[str, float] = {}
    if weights in FITTED_WEIGHTS:
        shares, _ = choose_weights(weights, model_ensembles(members), winner, judge)
        winner = max(shares, key=shares.__getitem__)
    return Grid(
        model=winner.partition("/")[0],
        metric=judge.metric.name,
        winner=winner,
        candidates={name: scored[name] for name in candidates if name in scored},
        shares={name: share for name, share in shares.items() if share},
    )
