"""`heldout compare`: several studies side by side. It only reads them, and so opens no test set."""

import csv
import hashlib
import io
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from heldout.compare.board import Board, Rows, load_studies
from heldout.compare.page import as_html, cautions
from heldout.errors import HeldoutError
from heldout.report.spreadsheets import defused
from heldout.storage.files import read_json, replacing, sha256, write_json

SCORES, RANKS, PAGE = "scores.csv", "ranks.csv", "comparison.html"
_WRITTEN = ".heldout-compare.json"
_OF_SCORES = (
    "study status set samples looks metric better predictor model score low high rank tries weight"
)
_OF_RANKS = "set predictor model mean_rank low high p_value critical_difference studies stale"


def compare(
    folders: Sequence[Path], output: Path, rows: Rows | None = None, *, allow_stale: bool = False
) -> Board:
    """Write the tables and the page. Studies that are stale or unfinished are left out."""
    board = Board(load_studies(folders, rows), allow_stale)
    if not board.shown:
        heading = "No study has current scores on this set. Run again, or name another with --set."
        raise HeldoutError("\n  ".join([heading, *cautions(board)]))
    _write_own(output, {SCORES: _scores_csv(board), RANKS: _ranks_csv(board), PAGE: as_html(board)})
    return board


def _scores_csv(board: Board) -> str:
    """Return a row for each score, and a row without one for each study that is left out."""
    rows: list[dict[str, object]] = []
    status = {study.name: study.status for study in board.studies}
    for at, (name, metrics) in enumerate(board.shown.items()):
        ranks = dict(zip(board.ranked, board.ranks.ranks[at], strict=True)) if board.ranks else {}
        better = "lower" if metrics.headline.lower_is_better else "higher"
        about = {"study": name, "status": status[name], "set": board.rows, "better": better}
        facts = metrics.model_dump(include={"samples", "looks", "tries", "metric"})
        facts["weight"] = board.weights[name]
        for entry in board.entries:
            if score := entry.score_in(metrics):
                low, high = score.interval or (None, None)
                values = {"score": score.value, "low": low, "high": high, "rank": ranks.get(entry)}
                rows.append({**about, **facts, **entry._asdict(), **values})
    rows += ({"study": s.name, "status": s.status, "set": s.rows} for s in board.left_out)
    header = _OF_SCORES.split()
    return _as_csv(header, ([row.get(column) for column in header] for row in rows))


def _ranks_csv(board: Board) -> str:
    rows = []
    if ranks := board.ranks:
        stale = sum(s.status == "stale" for s in board.studies if s.name in board.shown)
        shared = ranks.critical_difference, len(board.shown), stale
        rows = [
            (board.rows, *entry, ranks.means[at], *ranks.intervals[at], ranks.p_values[at], *shared)
            for at, entry in board.by_rank
        ]
    return _as_csv(_OF_RANKS.split(), rows)


def _as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    safe = ([defused(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([header, *safe])
    return text.getvalue()


def _write_own(folder: Path, texts: Mapping[str, str]) -> None:
    """Write all files or none. One that is there must be as an earlier comparison left it."""
    if folder.exists() and not folder.is_dir():
        raise HeldoutError(f"--output is {folder}, which is a file. Name a folder.")
    ours = read_json(folder / _WRITTEN)["sha256"] if (folder / _WRITTEN).exists() else []
    present = [folder / name for name in texts if os.path.lexists(folder / name)]
    for path in present:
        if path.is_symlink() or sha256(path) not in ours:
            raise HeldoutError(
                f"{path} is not from `heldout compare`, or has been edited, and would be "
                "overwritten. Move it, or choose another --output."
            )
    # A folder's name need not be valid text.
    contents = {name: text.encode(errors="replace") for name, text in texts.items()}
    # Old and new together, so that whatever a kill leaves is still known as ours.
    hashes = {*map(sha256, present), *(hashlib.sha256(c).hexdigest() for c in contents.values())}
    write_json(folder / _WRITTEN, {"sha256": sorted(hashes)})
    for name, content in contents.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(content)
