"""How much of the chosen try's score is the luck that got it chosen.

docs/seal.md gives the method, and docs/evidence.md the simulations that chose its constants.
"""

from collections.abc import Iterator

import numpy as np

from heldout.core.arrays import Floats, Integers

_DRAWS = 4000
_INHERITED = 0.8
"""A try builds on an earlier one if it has this much of what set that one apart."""


def optimism(
    scores: Floats, deviations: Floats, validation: Floats, chosen: int, above_chance: float
) -> float:
    """Take the tries in the order in which they were made. For every score, higher is better.

    `deviations` has a row for each, whose products give the covariances of `scores`. The chosen
    try lies `above_chance` by so many standard errors.
    """
    covariances = deviations @ deviations.T
    variances = covariances.diagonal()
    distances = (variances[:, None] + variances - 2 * covariances).clip(0)
    noise = np.random.default_rng(0).normal(size=(_DRAWS // 2, deviations.shape[1])) @ deviations.T
    noise = np.vstack([noise, -noise])
    # Near chance, a cross-validated score has up to twice the variance that its rows show, since
    # they also train the models. Far from it, most gains are real.
    factor = np.interp(above_chance, [4, 6], [1.5, 0.8])

    total = 0.0
    # Earlier tries have no validation score in a metric that was added or edited since.
    history = scores if np.isnan(validation).any() else validation
    for rivals, winner in _steps(history, distances, chosen):
        # A rival that lost on validation rows, and is far ahead here, had an easier test.
        seen = np.minimum(scores, scores[winner] + np.sqrt(distances[winner]))
        # The choice is made again, with noise that is as large as the scores' own.
        winners = rivals[(seen[rivals] + noise[:, rivals]).argmax(axis=1)]
        # By Stein's lemma, how far the choice follows added noise shows how far it follows luck.
        luck = noise[np.arange(_DRAWS), winners].mean()
        share = _inherited(distances, winner, rivals[rivals != winner])[chosen].clip(0.5, 1)
        total += share * (scores[winner] - seen[winners].mean() + factor * luck)
    return max(float(total), 0.0)


def _steps(validation: Floats, distances: Floats, chosen: int) -> Iterator[tuple[Integers, int]]:
    """Yield the rivals and the winner of each step of a search, from the last step back.

    Tries that build on an earlier winner all have its luck, so no choice among them shows it.
    """
    rivals = np.arange(len(validation))
    for earlier in range(chosen - 1, 0, -1):
        builds_on_it = _inherited(distances, earlier, np.arange(earlier)) > _INHERITED
        if builds_on_it[chosen] and validation[earlier] > validation[:earlier].max():
            is_later = builds_on_it[rivals] & (rivals > earlier)
            yield np.append(earlier, rivals[is_later]), chosen
            rivals, chosen = rivals[~is_later], earlier
    yield rivals, chosen


def _inherited(distances: Floats, winner: int, beaten: Integers) -> Floats:
    """Return where each try lies between those that were beaten, at 0, and the winner, at 1."""
    apart = distances[winner, beaten].sum() or np.inf
    return np.asarray((1 + (distances[:, beaten] - distances[:, [winner]]).sum(axis=1) / apart) / 2)
