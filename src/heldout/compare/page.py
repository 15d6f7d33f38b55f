"""A comparison in words and tables: for the terminal, and as one page that needs no network."""

from collections.abc import Iterator
from itertools import combinations

from jinja2 import PackageLoader

from heldout.compare.board import Board, StudyScores
from heldout.core.presentation import Drawing
from heldout.evaluation.results import OPTIMISTIC
from heldout.figures.canvas import BLUE, GREY, INK, WIDTH, Canvas, label, styled, width_of
from heldout.metrics.mean_ranks import PERMUTATIONS, MeanRanks
from heldout.phrases import counted, listed, only_if, table, wrapped
from heldout.report.page import template
from heldout.report.parts import Figures, Section
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import about_tries, metric_title, p_text

_FEW = 5


def as_html(board: Board) -> str:
    sections = [Section("scores", "Scores", [_scores_table(board)])]
    if ranks := board.ranks:
        with styled():
            parts = _ranks_table(board, ranks), Figures([_draw_ranks(board, ranks)])
        sections.append(Section("ranks", "Mean ranks", parts))
    sections.append(Section("studies", "Studies", [_studies_table(board)]))

    return template("comparison.html", PackageLoader("heldout.compare", "")).render(
        board=board, answer=answer(board), cautions=list(cautions(board)), sections=sections
    )


def as_text(board: Board) -> str:
    tables = [_scores_table(board), *([_ranks_table(board, board.ranks)] if board.ranks else [])]
    blocks = (table([t.header, *([*map(_written, row.cells)] for row in t.rows)]) for t in tables)
    warnings = (wrapped(text, "Warning: ") for text in cautions(board))
    title = f"{board.rows.capitalize()} scores"
    return "\n\n".join([title, *blocks, wrapped(answer(board)), *warnings])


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
    if study.metrics.lacks_a_correction or study.metrics.tries_recorded > 1:
        yield f"{name}: {about_tries(study.metrics)}"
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
    if len(set(board.weights.values())) > 1:
        each = (
            f"“{name}” {f'by “{weight}”' if weight else 'not at all'}"
            for name, weight in board.weights.items()
        )
        yield (
            f"The studies weight their rows differently: {listed(each)}. So their scores are for "
            "different populations, even on the same table."
        )
    for (a, first), (b, second) in combinations(studies.items(), 2):
        if first.data_hashes & second.data_hashes:
            yield f"“{a}” and “{b}” read the same table, but the ranks treat them as independent."


def _scores_table(board: Board) -> Table:
    stale = {study.name for study in board.studies if study.status == "stale"}
    header = ["Model", *(name + only_if(name in stale, " (stale)") for name in board.shown)]
    metrics = (Cell(metric_title(m.metric), m.headline.direction) for m in board.shown.values())
    rows = [Row(["Metric", *metrics], "faint")]
    if any(board.weights.values()):
        rows.append(
            Row(["Weighted by", *(its or "nothing" for its in board.weights.values())], "faint")
        )
    for entry in board.entries:
        scores = map(entry.score_in, board.shown.values())
        cells = (Cell.of(score) if score else Cell("not in it") for score in scores)
        rows.append(Row([entry.title, *cells], entry.predictor))
    note = (
        "Each study has its own metric, so compare down a column. Ranges are the studies' own 95% "
        "intervals. They can overlap where two models differ: a study's report has the paired test."
    )
    return Table("Scores", header, rows, note, style="stacked")


def _ranks_table(board: Board, ranks: MeanRanks) -> Table:
    rows = []
    for at, entry in board.by_rank:
        low, high = ranks.intervals[at]
        mean = Cell(f"{ranks.means[at]:.2f}", f"{low:.2f} to {high:.2f}")
        p_value = only_if(ranks.means[at] > ranks.means.min(), p_text(ranks.p_values[at]))
        each = (f"{rank:g}" for rank in ranks.ranks[:, at])
        rows.append(Row([entry.title, mean, p_value, *each], entry.predictor))
    note = (
        "Rank 1 is the best, and ties share their places. A range is the mean rank ± half of the "
        f"critical difference, {ranks.critical_difference:.2f}, so two models differ at the 5% "
        f"level if their ranges don't meet. This is Nemenyi's test, by {PERMUTATIONS:,} "
        "permutations, and it allows for all pairs. Ranks ignore how large a difference is."
    )
    header = ["Model", "Mean rank", "p vs. first", *board.shown]
    return Table("Mean ranks", header, rows, note, style="stacked")


def _studies_table(board: Board) -> Table:
    rows = []
    for study in board.studies:
        facts = ["", "", "", ""]
        if metrics := board.shown.get(study.name):
            looks = {None: "", 1: "once"}.get(metrics.looks, f"{metrics.looks} times")
            facts = [
                metrics.task,
                f"{metrics.samples:,}",
                looks,
                only_if(looks, str(metrics.tries or "unknown")),
            ]
        style = only_if(study.status != "current", "warning")
        rows.append(Row([study.name, study.status, *facts], style))
    header = ["Study", "Status", "Task", "Rows scored", "Test set used", "Tries"]
    return Table("Studies", header, rows, words=(0, 1, 2))


def _written(cell: Cell | str) -> str:
    return cell if isinstance(cell, str) else cell.text + only_if(cell.aside, f" ({cell.aside})")


def _draw_ranks(board: Board, ranks: MeanRanks) -> Drawing:
    names = [label(entry.title) for _, entry in board.by_rank]
    left = width_of(names) + 0.15
    size = WIDTH - 0.2 - left, 0.23 * len(names) + 0.1
    canvas = Canvas("Mean rank (1 is the best)", size=size, left=left)
    axes = canvas.axes
    for row, (at, entry) in enumerate(board.by_rank):
        colour = {"ensemble": BLUE, "baseline": GREY}.get(entry.predictor, INK)
        axes.plot(ranks.intervals[at], [row, row], color=colour, solid_capstyle="butt")
        axes.plot(ranks.means[at], row, "o", color=colour, markersize=5)
    axes.locator_params(axis="x", integer=True)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return canvas.finish("ranks", "Mean ranks", "Two models differ if their bars don't meet.")
