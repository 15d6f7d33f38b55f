"""report.html: one file that needs no other, and no network."""

import base64
from collections.abc import Sequence
from pathlib import Path

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from heldout.report.design import words
from heldout.report.evidence import MAX_SWEEPS, Evidence
from heldout.report.parts import Section, code_apart, names_at
from heldout.report.sections.answer import (
    headline,
    lead,
    make_up,
    next_steps,
    title,
    verdicts,
    what_it_holds_for,
)
from heldout.report.sections.slider import RATES
from heldout.report.sections.trust import cautions, use_of_the_rows
from heldout.report.wording import MEANINGS, capital, metric_title
from heldout.storage.files import replacing


def write_page(path: Path, evidence: Evidence, sections: Sequence[Section]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(as_html(evidence, sections), encoding="utf-8", newline="\n")


def template(name: str, *others: BaseLoader) -> Template:
    """Load a page that can use the report's parts and style. It escapes what it is given."""
    environment = Environment(
        loader=ChoiceLoader([*others, PackageLoader("heldout.report", "page")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": _base64, "metric": metric_title, "capital": capital}
    environment.filters |= {"code_apart": code_apart, "names_at": names_at}
    environment.globals |= {"MAX_SWEEPS": MAX_SWEEPS, "RATES": RATES}
    return environment.get_template(name)


def as_html(evidence: Evidence, sections: Sequence[Section]) -> str:
    return template("report.html").render(
        evidence=evidence,
        title=title(evidence),
        rows=words(evidence).rows,
        answer=" ".join(lead(evidence)),
        make_up=make_up(evidence),
        holds_for=what_it_holds_for(evidence),
        score=headline(evidence)[0],
        direction=evidence.overall.headline.direction,
        meaning=MEANINGS.get(evidence.metric),
        use=use_of_the_rows(evidence),
        verdicts=verdicts(evidence),
        cautions=cautions(evidence),
        next_steps=" ".join(next_steps(evidence)),
        sections=sections,
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
