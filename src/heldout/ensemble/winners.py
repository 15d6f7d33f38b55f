"""Choosing among the candidates of a grid."""

from collections.abc import Mapping, Sequence
from typing import Any

from heldout.config.select import FITTED_WEIGHTS, WeightsRule
from heldout.ensemble.grid import CandidateScores, Grid
from heldout.ensemble.members import Member, by_model, model_ensembles
from heldout.ensemble.weights import Judge, best_of, choose_weights
from heldout.metrics.scores import spread


def pick_winner(
    candidates: Mapping[str, dict[str, Any]],
    members: Sequence[Member],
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
        metric=judge.metric,
        winner=winner,
        candidates={name: scored[name] for name in candidates if name in scored},
        shares={name: share for name, share in shares.items() if share},
    )
