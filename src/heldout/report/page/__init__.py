"""report.html: one file that needs no other, and no network."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from heldout.phrases import listed
from heldout.report.evidence import MAX_SWEEPS, Evidence
from heldout.report.figures.gallery import Gallery
from heldout.report.sections.answer import answer, cautions, headline, standing
from heldout.report.sections.cases import disagreements, slices, worst_errors
from heldout.report.sections.design import description
from heldout.report.sections.differences import differences, ensembling, gains
from heldout.report.sections.methods import paragraph
from heldout.report.sections.models import final_model, per_split, scores
from heldout.report.sections.performance import (
    all_metrics,
    confusion_per_target,
    per_class,
    per_target,
)
from heldout.report.sections.slider import RATES, views
from heldout.report.sections.split import characteristics, findings, sizes
from heldout.report.sections.training import grids, stopping, without_curves
from heldout.report.tables import MAX_ROWS
from heldout.report.wording import capital, direction, metric_title
from heldout.storage.files import replacing


def write_page(path: Path, evidence: Evidence, gallery: Gallery) -> None:
    with replacing(path) as scratch:
        scratch.write_text(as_html(evidence, gallery), encoding="utf-8", newline="\n")


def as_html(evidence: Evidence, gallery: Gallery) -> str:
    environment = Environment(
        loader=PackageLoader("heldout.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": _base64, "metric": metric_title, "capital": capital}
    environment.globals |= {"MAX_ROWS": MAX_ROWS, "MAX_SWEEPS": MAX_SWEEPS, "RATES": RATES}
    targets = evidence.targets
    ensemble, baseline = headline(evidence)
    return environment.get_template("report.html").render(
        evidence=evidence,
        gallery=gallery,
        subject=listed(targets) if len(targets) <= 3 else f"{len(targets)} targets",
        answer=answer(evidence),
        ensemble=ensemble,
        baseline=baseline,
        direction=direction(evidence.metric),
        standing=standing(evidence),
        cautions=cautions(evidence),
        ensembling=list(filter(None, [*ensembling(evidence), final_model(evidence)])),
        scores=scores(evidence),
        comparisons=[gains(evidence), differences(evidence), per_split(evidence)],
        split=description(evidence),
        partitions=[sizes(evidence), characteristics(evidence)],
        findings=findings(evidence),
        all_metrics=all_metrics(evidence),
        breakdowns=[per_class(evidence), per_target(evidence), confusion_per_target(evidence)],
        views=views(evidence),
        stopping=stopping(evidence),
        without_curves=without_curves(evidence),
        grids=list(grids(evidence)),
        slices=list(slices(evidence)),
        cases=[worst_errors(evidence), disagreements(evidence)],
        methods=paragraph(evidence),
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
