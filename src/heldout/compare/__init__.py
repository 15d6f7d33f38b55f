"""`heldout compare`: several studies side by side. It only reads them, and so opens no test set."""

from collections.abc import Sequence
from pathlib import Path

from heldout.compare.board import Board
from heldout.compare.files import PAGE, RANKS, SCORES, ranks_csv, scores_csv, write_own
from heldout.compare.page import as_html
from heldout.compare.studies import Rows, load_studies
from heldout.compare.tables import as_text
from heldout.compare.wording import cautions
from heldout.errors import HeldoutError


def compare(
    folders: Sequence[Path], output: Path, rows: Rows | None = None, *, allow_stale: bool = False
) -> Board:
    """Write the tables and the page. Studies that are stale or unfinished are left out."""
    board = Board(load_studies(folders, rows), allow_stale)
    if not board.shown:
        raise HeldoutError("\n  ".join(["No study has current scores.", *cautions(board)]))
    write_own(output, {SCORES: scores_csv(board), RANKS: ranks_csv(board), PAGE: as_html(board)})
    return board


def summary_of(board: Board, output: Path) -> str:
    return f"{as_text(board)}\n\nPage: {output / PAGE}\nTables: {output / SCORES}, {output / RANKS}"
