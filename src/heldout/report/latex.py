"""summary.tex: the table of models, to `\\input` in a paper that loads booktabs."""

import re
from pathlib import Path

from heldout.phrases import only_if
from heldout.report.design import words
from heldout.report.evidence import Evidence
from heldout.report.sections.answer import scored_rows
from heldout.report.sections.models import (
    existing_scores,
    model_rows,
    other_metrics,
    which_is_which,
)
from heldout.report.sections.trust import use_of_the_rows
from heldout.report.wording import capital, metric_title
from heldout.storage.files import replacing

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # After the \\ that ends a row, [ and * would be read as its options.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "“": "``",
        "”": "''",
        "±": r"$\pm$",
        "²": r"\textsuperscript{2}",
    }
)


def escaped(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"-(?=-)", "-{}", printable.translate(_ESCAPES))  # -- would become a dash.


def write_latex(path: Path, evidence: Evidence) -> None:
    with replacing(path) as scratch:
        scratch.write_text(as_latex(evidence), encoding="utf-8")


def as_latex(evidence: Evidence) -> str:
    predictors, others = list(model_rows(evidence)), other_metrics(evidence)[:2]
    columns = {
        metric_title(evidence.metric): [p.headline.text for p in predictors],
        "95% interval": [p.headline.uncertainty for p in predictors],
        "Seeds: mean ± sd": [p.seeds for p in predictors],
        **{metric_title(name): [p.estimates[name].text for p in predictors] for name in others},
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    rows = [
        [escaped(predictor.name), *map(_with_minus, cells)]
        for predictor, *cells in zip(predictors, *columns.values(), strict=True)
    ]
    averaged = (
        f"Each metric is the mean over the {len(evidence.targets)} targets, where it is defined."
    )
    caption = [
        f"{capital(scored_rows(evidence))}.",
        f"{metric_title(evidence.metric)}: {evidence.overall.headline.direction}.",
        only_if(evidence.task.targets, averaged),
        words(evidence).values,
        *which_is_which(evidence),
        *existing_scores(evidence, evidence.config.models),
        use_of_the_rows(evidence).sentence,
    ]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{escaped(evidence.said(' '.join(filter(None, caption))))}}}",
        rf"\begin{{tabular}}{{l{'r' * len(columns)}}}",
        r"\toprule",
        " & ".join(map(escaped, ["Model", *columns])) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _with_minus(numbers: str) -> str:
    return escaped(numbers).replace("-", "$-$")
