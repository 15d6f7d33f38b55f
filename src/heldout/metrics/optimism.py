"""How much of the chosen try's score is the luck that got it chosen.

docs/tries.md gives the method, and the simulations that chose its constants.
"""

from collections.abc import Iterator

import numpy as np

from heldout.core.arrays import Floats, Integers

_DRAWS = 4000
_NOISE = 0.8
"""The choice is made again with this many standard errors of noise added to the scores."""
_UNSEEN = 1.4
"""A cross-validated difference varies more than its rows show, since they also train the models."""
_INHERITED = 0.6


def optimism(scores: Floats, deviations: Floats, validation: Floats, chosen: int) -> float:
    """Take the tries in the order in which they were made. For every score, higher is better.

    `deviations` has a row for each, whose products give the covariances of `scores`.
    """
    covariances = deviations @ deviations.T
    variances = covariances.diagonal()
    distances = (variances[:, None] + variances - 2 * covariances).clip(0)
    noise = np.random.default_rng(0).normal(size=(_DRAWS // 2, deviations.shape[1])) @ deviations.T
    noise = np.vstack([noise, -noise])

    total = 0.0
    for rivals, winner in _steps(validation, distances, chosen):
        # A rival that lost on validation rows and is far ahead here is being asked another question.
        seen = np.minimum(scores, scores[winner] + np.sqrt(distances[winner]))
        winners = rivals[(seen[rivals] + _NOISE * noise[:, rivals]).argmax(axis=1)]
        # Stein's lemma: how far the choice follows added noise shows how far it follows luck.
        luck = noise[np.arange(_DRAWS), winners].mean() / _NOISE
        total += scores[winner] - seen[winners].mean() + _UNSEEN * luck
    return max(float(total), 0.0)


def _steps(validation: Floats, distances: Floats, chosen: int) -> Iterator[tuple[Integers, int]]:
    """Yield the rivals and the winner of each step of a search, from the last step back.

    Tries that build on an earlier winner all inherit its luck, so no choice among them shows it.
    They are known by their predictions, which are nearer to that winner's than to those it beat.
    """
    rivals = np.arange(len(validation))
    for earlier in range(chosen - 1, 0, -1):
        beaten = np.arange(earlier)
        apart = distances[earlier, beaten].sum()
        if validation[earlier] <= validation[beaten].max() or not apart:
            continue
        # This is about 1 for a try that builds on it, and 0 for one that doesn't.
        inherited = (distances[:, beaten] - distances[:, [earlier]]).sum(axis=1) / apart
        if inherited[chosen] > _INHERITED:
            builds_on_it = (inherited[rivals] > _INHERITED) & (rivals > earlier)
            yield np.append(earlier, rivals[builds_on_it]), chosen
            rivals, chosen = rivals[~builds_on_it], earlier
    yield rivals, chosen
