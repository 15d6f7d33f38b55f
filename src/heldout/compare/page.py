"""comparison.html: one file in the style of a report, which needs no other and no network."""

from jinja2 import PackageLoader

from heldout.compare.board import Board
from heldout.compare.tables import ranks_table, scores_table, studies_table
from heldout.compare.wording import answer, cautions
from heldout.core.presentation import Drawing
from heldout.figures.canvas import BLUE, GREY, INK, WIDTH, Canvas, label, styled, width_of
from heldout.metrics.mean_ranks import MeanRanks
from heldout.report.page import template
from heldout.report.parts import Figures, Section


def as_html(board: Board) -> str:
    sections = [Section("scores", "Scores", [scores_table(board)])]
    if ranks := board.ranks:
        with styled():
            parts = ranks_table(board, ranks), Figures([_draw_ranks(board, ranks)])
        sections.append(Section("ranks", "Mean ranks", parts))
    sections.append(Section("studies", "Studies", [studies_table(board)]))

    return template("comparison.html", PackageLoader("heldout.compare", "")).render(
        board=board, answer=answer(board), cautions=list(cautions(board)), sections=sections
    )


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
