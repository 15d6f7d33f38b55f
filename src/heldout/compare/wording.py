"""What a comparison says in words: its answer, and what to be wary of."""

from collections.abc import Iterator
from itertools import combinations

from heldout.compare.board import Board
from heldout.compare.studies import StudyScores
from heldout.evaluation.results import OPTIMISTIC
from heldout.phrases import counted, listed, only_if

_FEW = 5


def answer(board: Board) -> str:
    if not (ranks := board.ranks):
        return "There are no ranks: they need two studies with scores, and two models in common."
    best = ranks.means.min()
    first = [entry.title for at, entry in board.by_rank if ranks.means[at] == best]
    behind = [entry.title for at, entry in board.by_rank if ranks.is_behind[at]]
    lead = (
        f"Over {len(board.shown)} data sets, the best mean rank is {best:.2f}, for {listed(first)}."
    )
    if not behind:
        return f"{lead} No difference in rank is larger than chance could make it."
    return f"{lead} Further behind than chance explains: {listed(behind)}."


def cautions(board: Board) -> Iterator[str]:
    for study in board.studies:
        yield from _of_a_study(study, is_shown=study.name in board.shown)
    if not board.shown:
        return
    yield from only_if(board.rows == "validation", [OPTIMISTIC])
    yield from _of_the_pairing(board)
    if board.ranks and len(board.shown) < _FEW:
        yield (
            f"With {counted(len(board.shown), 'data set')}, ranks can show only the very largest "
            "differences. Finding none doesn't mean that the models are equally good."
        )


def _of_a_study(study: StudyScores, *, is_shown: bool) -> Iterator[str]:
    name = f"“{study.name}”"
    if study.status != "current":
        outcome = "Its old scores are shown and ranked" if is_shown else "It is left out"
        yield f"{name} is {study.status}: {study.reason}. {outcome}."
    if not (is_shown and study.metrics):
        return
    if (looks := study.metrics.looks or 0) > 1:
        yield f"The test set of {name} was used {looks} times, so its scores may be optimistic."
    if (results := study.metrics.results or 0) > 1:
        yield f"The same evaluation of {name} has given {results} different results."
    if study.upgrade:
        yield f"Since {name} ran, {study.upgrade}, so a new run may give other scores."
    if study.unchecked:
        yield f"{name} lacks {listed(study.unchecked)}, so a change there would not be noticed."


def _of_the_pairing(board: Board) -> Iterator[str]:
    if unranked := [entry.title for entry in board.entries if entry not in board.ranked]:
        yield f"Not ranked, for want of a score in every study: {listed(unranked)}."
    studies = {each.name: each.study for each in board.studies if each.name in board.shown}
    for name in (entry.model for entry in board.entries if entry.model):
        models = (study.config.models.get(name) for study in studies.values())
        if len(kinds := sorted({model.kind for model in models if model})) > 1:
            yield f"The name {name} stands for different kinds of model: {listed(kinds)}."
    for (a, first), (b, second) in combinations(studies.items(), 2):
        if first.data_hashes & second.data_hashes:
            yield f"“{a}” and “{b}” read the same table, but the ranks treat them as independent."
