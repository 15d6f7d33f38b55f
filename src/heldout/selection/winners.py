"""Choosing among the candidates of a grid."""

from collections.abc import Mapping, Sequence
from typing import Any

from heldout.metrics.spread import spread
from heldout.predictions.members import Member, by_model
from heldout.selection.grid import CandidateScores, Grid
from heldout.selection.weights import Judge, best_of


def pick_winner(
    candidates: Mapping[str, dict[str, Any]], members: Sequence[Member], judge: Judge
) -> Grid:
    """Pick the best mean of the seeds' own validation scores."""
    scored = {}
    for name, seeds in by_model(members).items():
        scores = {seed: judge.score(predictions) for seed, predictions in seeds.items()}
        mean, sd = spread(list(scores.values()))
        scored[name] = CandidateScores(values=candidates[name], seeds=scores, mean=mean, sd=sd)
    winner = best_of({name: scores.mean for name, scores in scored.items()}, judge.metric)
    return Grid(
        model=winner.partition("/")[0], metric=judge.metric, winner=winner, candidates=scored
    )
