"""A comparison's tables, for the page and for the terminal."""

from heldout.compare.board import Board
from heldout.compare.wording import answer, cautions
from heldout.metrics.mean_ranks import PERMUTATIONS, MeanRanks
from heldout.phrases import only_if, table, wrapped
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import direction, metric_title, p_text


def scores_table(board: Board) -> Table:
    stale = {study.name for study in board.studies if study.status == "stale"}
    header = ["Model", *(name + only_if(name in stale, " (stale)") for name in board.shown)]
    metrics = (Cell(metric_title(m.metric), direction(m.metric)) for m in board.shown.values())
    rows = [Row(["Metric", *metrics], "faint")]
    for entry in board.entries:
        scores = map(entry.score_in, board.shown.values())
        cells = (Cell.of(score) if score else Cell("not in it") for score in scores)
        rows.append(Row([entry.title, *cells], entry.predictor))
    note = (
        "Each study has its own metric, so compare down a column. Ranges are the studies' own 95% "
        "intervals. They can overlap where two models differ: a study's report has the paired test."
    )
    return Table("Scores", header, rows, note, style="stacked")


def ranks_table(board: Board, ranks: MeanRanks) -> Table:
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


def studies_table(board: Board) -> Table:
    rows = []
    for study in board.studies:
        facts = ["", "", ""]
        if metrics := board.shown.get(study.name):
            looks = {None: "", 1: "once"}.get(metrics.looks, f"{metrics.looks} times")
            facts = [metrics.task, f"{metrics.samples:,}", looks]
        style = only_if(study.status != "current", "warning")
        rows.append(Row([study.name, study.status, *facts], style))
    header = ["Study", "Status", "Task", "Rows scored", "Test set used"]
    return Table("Studies", header, rows, words=(0, 1, 2))


def as_text(board: Board) -> str:
    tables = [scores_table(board), *([ranks_table(board, board.ranks)] if board.ranks else [])]
    blocks = (table([t.header, *([*map(_written, row.cells)] for row in t.rows)]) for t in tables)
    warnings = (wrapped(text, "Warning: ") for text in cautions(board))
    title = f"{board.rows.capitalize()} scores"
    return "\n\n".join([title, *blocks, wrapped(answer(board)), *warnings])


def _written(cell: Cell | str) -> str:
    return cell if isinstance(cell, str) else cell.text + only_if(cell.aside, f" ({cell.aside})")
