"""The look that all figures share, and their files.

Margins are set by hand, since a layout engine draws each figure several times over.
"""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from heldout.core.presentation import Drawing

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
PALETTE = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9")
INK, GREY = "#1c2530", "#8a949f"

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "heldout",
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 6),
    "grid.color": "#e8ebee",
    "lines.linewidth": 1.5,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 8.5 for axis in "xy"},
}
_CHARACTER = 0.073
"""About the width of one, in inches."""
_LEGEND_ROW = 0.19
WIDTH = 3.7
"""Of the widest figure, in inches. On a phone, its labels are then still legible."""
_WIDER_FONTS = (
    "Noto Sans CJK JP",
    "Source Han Sans",
    "IPAGothic",
    "Hiragino Sans",
    "Arial Unicode MS",
)


@contextmanager
def styled() -> Iterator[list[warnings.WarningMessage]]:
    """Yield matplotlib's warnings about characters that no font has, as they come."""
    with mpl.rc_context(), warnings.catch_warnings(record=True) as missing:
        mpl.rcdefaults()  # A user's matplotlibrc must not change the bytes.
        mpl.rcParams.update(_STYLE)
        installed = fontManager.get_font_names()
        mpl.rcParams["font.family"] = ["sans-serif", *(f for f in _WIDER_FONTS if f in installed)]
        warnings.filterwarnings("always", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not")
        yield missing


def label(text: str, limit: int = 22) -> str:
    """Fit a user's text on one line. XML has no place for control characters."""
    text = "".join(character if character.isprintable() else " " for character in text)
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


def on_two_lines(text: str, limit: int = 22) -> str:
    """Fit a user's text beside an axis. Its end is kept, since a term's level stands there."""
    text = label(text, 4 * limit).strip()
    first = next(iter(textwrap.wrap(text, limit)), "")
    return f"{first}\n{label(text.removeprefix(first).strip(), limit)}".strip()


def width_of(labels: Sequence[str]) -> float:
    return _CHARACTER * max(len(line) for text in labels for line in text.split("\n"))


class Canvas:
    """One pair of axes, with margins in inches and a legend below."""

    def __init__(
        self,
        x: str,
        y: str = "",
        *,
        size: tuple[float, float] = (2.75, 2.45),
        left: float = 0.65,
        bottom: float = 0.48,
    ) -> None:
        self._size, self._left, self._bottom = size, left, bottom
        self._figure = Figure()
        self.axes: Axes = self._figure.add_axes((0, 0, 1, 1))
        self.axes.set_xlabel(x)
        self.axes.set_ylabel(y)
        self.axes.locator_params(nbins=6, steps=[1, 2, 5, 10], min_n_ticks=3)

    def finish(
        self, name: str, title: str, caption: str, legend: Mapping[str, Artist] | None = None
    ) -> Drawing:
        (inner_width, inner_height), figure = self._size, self._figure
        width = self._left + inner_width + 0.2
        bottom = self._bottom + (self._add_legend(legend, width) if legend else 0)
        height = bottom + inner_height + 0.18
        figure.set_size_inches(width, height)
        self.axes.set_position(
            (self._left / width, bottom / height, inner_width / width, inner_height / height)
        )
        svg, png = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
        figure.savefig(png, format="png", dpi=200, metadata={"Software": None})
        caption = " ".join(caption.split())
        return Drawing(name, title, caption, svg.getvalue(), png.getvalue(), (width, height))

    def band(self, x: Sequence[float], low: Sequence[float], high: Sequence[float]) -> Artist:
        return self.axes.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0)

    def _add_legend(self, entries: Mapping[str, Artist], width: float) -> float:
        """Return its height."""
        texts = [label(text, int((width - 0.6) / _CHARACTER)) for text in entries]
        rows = math.ceil(len(texts) / max(1, int(width / (width_of(texts) + 0.45))))
        legend = self._figure.legend(
            list(entries.values()),
            ["?"] * len(texts),
            loc="lower center",
            ncols=math.ceil(len(texts) / rows),
            frameon=False,
            fontsize=8.5,
            handlelength=1.8,
            handletextpad=0.5,
            columnspacing=1.2,
            borderaxespad=0.1,
        )
        # Set afterwards, since matplotlib would drop a label that starts with an underscore.
        for artist, text in zip(legend.get_texts(), texts, strict=True):
            artist.set_text(text)
        return _LEGEND_ROW * rows + 0.05
