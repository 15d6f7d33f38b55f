"""Which figures a report has, and the folder that holds them."""

from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from heldout.core.presentation import Drawing, Plotted
from heldout.figures.canvas import styled
from heldout.phrases import only_if
from heldout.report.design import words
from heldout.report.evidence import Evidence
from heldout.report.figures.confusion import confusion
from heldout.report.figures.dependence import partial_dependence
from heldout.report.figures.flow import flow
from heldout.report.figures.intervals import comparisons, forest_plots, importance, sites, targets
from heldout.report.figures.learning import learning_curves
from heldout.report.figures.splines import spline_effects

_NO_FONT = (
    "Some characters are boxes in the PNG figures and in report.docx, since no font here has them. "
    "The page and the SVG files are not affected. For Chinese, Japanese or Korean, install Noto "
    "Sans CJK, clear matplotlib's font cache, and delete the report to have it drawn again."
)


@dataclass(frozen=True)
class Gallery:
    comparisons: list[Drawing]
    curves: list[Drawing]
    breakdown: list[Drawing]
    """The confusion matrix or, with several targets, the score of each."""
    sites: list[Drawing]
    learning: list[Drawing]
    flow: Drawing
    importance: list[Drawing]
    ratios: dict[str, list[Drawing]]
    splines: dict[str, list[Drawing]]
    """These two are by glm."""
    warning: str

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        scores = [*self.comparisons, *self.curves, *self.breakdown, *self.sites]
        for drawing in [
            *scores,
            *self.learning,
            self.flow,
            *self.importance,
            *chain(*self.ratios.values(), *self.splines.values()),
        ]:
            (folder / f"{drawing.name}.svg").write_bytes(drawing.svg)
            (folder / f"{drawing.name}.png").write_bytes(drawing.png)


def draw_all(evidence: Evidence) -> Gallery:
    with styled() as warned:
        if evidence.task.targets:
            breakdown = [targets(evidence)]
        else:
            breakdown = [confusion(evidence)] if evidence.task.has_classes else []
        gallery = Gallery(
            comparisons=list(comparisons(evidence)),
            curves=list(evidence.task.figures(_plotted(evidence))),
            breakdown=breakdown,
            sites=list(sites(evidence)),
            learning=list(learning_curves(evidence)),
            flow=flow(evidence),
            importance=[*importance(evidence), *partial_dependence(evidence)],
            ratios=forest_plots(evidence),
            splines={name: list(spline_effects(name, evidence)) for name in evidence.inferences},
            warning="",
        )
    lacks_glyphs = any("Glyph" in str(its.message) for its in warned)
    return replace(gallery, warning=only_if(lacks_glyphs, _NO_FONT))


def _plotted(evidence: Evidence) -> Plotted:
    task, overall, rival = evidence.task, evidence.overall, evidence.overall.reference
    classes = [f"“{name}”" for name in evidence.class_names]

    def predictions_of(target: str) -> int:
        scores = [(its.ensemble.targets or {}).get(target, its) for its in evidence.by_split]
        return sum(score.samples or 0 for score in scores)

    return Plotted(
        name=evidence.subject_title,
        curves=overall.curves,
        bands=overall.bands,
        reference=(rival.model, rival.curves)
        if rival and [rival.model] != evidence.weighted_models
        else None,
        confusion=evidence.confusion if task.has_threshold else None,
        targets={evidence.axis_name(its): predictions_of(its) for its in evidence.targets},
        outcomes=classes if task.positive else evidence.terms.outcomes,
        terms=evidence.terms,
        time=evidence.config.report.time,
        curves_note=words(evidence).curves,
        band_note=words(evidence).band,
        times_scored=evidence.times_scored,
    )
