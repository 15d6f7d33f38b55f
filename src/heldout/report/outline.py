"""The report's sections, in the order of a reader's questions, with the detail folded away."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from heldout.phrases import only_if
from heldout.report.design import words
from heldout.report.evidence import Evidence
from heldout.report.figures.gallery import Gallery
from heldout.report.parts import Cautions, Part, Section, Slider, Text, figures, folded, section
from heldout.report.sections.added_value import nested, nonlinearity, paired_differences
from heldout.report.sections.checks import data_checks, leak_checks, other_findings
from heldout.report.sections.comparisons import differences, ensembling, gains
from heldout.report.sections.drivers import NOT_CAUSAL, importance_table
from heldout.report.sections.equations import coefficients, equations, without_embeddings
from heldout.report.sections.external import internal_and_external
from heldout.report.sections.failures import quarters
from heldout.report.sections.horizons import baseline_table, by_horizon
from heldout.report.sections.methods import hashes, paragraphs, versions
from heldout.report.sections.models import final_model, per_split, scores
from heldout.report.sections.performance import (
    all_metrics,
    confusion_per_target,
    coverage,
    per_class,
    per_target,
)
from heldout.report.sections.published import published
from heldout.report.sections.rows import (
    against_development,
    differing_columns,
    earlier_rows,
    sizes,
    table_one,
)
from heldout.report.sections.sample_size import size_table
from heldout.report.sections.signatures import signatures
from heldout.report.sections.sites import site_table
from heldout.report.sections.slider import views
from heldout.report.sections.subgroups import gaps, subgroups
from heldout.report.sections.subjects import by_subject
from heldout.report.sections.training import grids, stopping
from heldout.report.sections.tripod import checklist
from heldout.report.sections.trust import cautions, use_of_the_rows
from heldout.report.sections.validation import main_measures
from heldout.report.sections.validation_size import validation_size_table
from heldout.report.tables import MAX_ROWS

_NO_SUBGROUPS = "No subgroup was scored."
_CASES = (
    "This page names no row. In the study's results, errors.csv lists the worst errors by ID, "
    "where the error is {}."
)
_DISAGREEMENTS = (
    " disagreements.csv lists the rows whose predictions vary most between models or seeds."
)
_OVER_TIME = ("auc_over_time", "brier_over_time", "follow_up")
_EMBEDDED = (
    "The terms of an encoder's embedding mean nothing one by one, so they are left out here, and "
    "the model has no equation to write out."
)
_EXAMPLES = (
    " private-examples.html shows the images or texts of the worst errors and of any near copies. "
    "It holds the data itself, so it is not to be shared."
)


def outline(evidence: Evidence, gallery: Gallery) -> list[Section]:
    builders: Sequence[Callable[[Evidence, Gallery], Section | None]] = (
        _trust,
        _rows,
        _external,
        _performance,
        _sites,
        _models,
        _drivers,
        _errors,
        _methods,
    )
    if evidence.is_published:  # Nothing could leak, so the curves come first.
        builders = (_performance, *(its for its in builders if its is not _performance))
    *sections, methods = filter(None, (build(evidence, gallery) for build in builders))
    titles = dict(_titles([*sections, methods]))
    tripod = Section(
        "tripod", "TRIPOD+AI checklist", [checklist(titles, is_published=evidence.is_published)]
    )
    return [*sections, replace(methods, parts=[*methods.parts, tripod])]


def _trust(evidence: Evidence, gallery: Gallery) -> Section | None:
    use = f"{use_of_the_rows(evidence).sentence} {words(evidence).caveat}".strip()
    findings = other_findings(evidence)
    warnings = [*cautions(evidence), *findings, *filter(None, [gallery.warning])]
    more = only_if(
        len(warnings) > MAX_ROWS, [f"audit.json has the other {len(warnings) - MAX_ROWS}."]
    )
    return section(
        "trust",
        "Can the score be trusted?",
        use,
        Cautions([*warnings[:MAX_ROWS], *more]) if warnings else None,
        folded("leaks", "Checks for leaks", leak_checks(evidence)),
        section(
            "data-checks",
            "Other checks on the data",
            data_checks(evidence),
            in_paper=False,
            is_open=False,  # Its warnings stand among those above.
        ),
        section("size", "Sample size", size_table(evidence), validation_size_table(evidence)),
    )


def _rows(evidence: Evidence, gallery: Gallery) -> Section | None:
    compared = None if evidence.external else _differences(evidence)
    return section(
        "rows",
        "The rows",
        figures(gallery.flow),
        table_one(evidence),
        compared,
        section("split-sizes", "Rows in each split", sizes(evidence)),
    )


def _differences(evidence: Evidence) -> Section | None:
    title = f"How the evaluated rows differ from {earlier_rows(evidence)}"
    return section("differences", title, differing_columns(evidence), against_development(evidence))


def _external(evidence: Evidence, gallery: Gallery) -> Section | None:
    if not evidence.external:
        return None
    parts = internal_and_external(evidence), _differences(evidence)
    own = "Study" if evidence.is_published else "Internal"
    return section("external", f"{own} and external results", *parts)


def _performance(evidence: Evidence, gallery: Gallery) -> Section | None:
    slider = views(evidence)
    rest = [its for its in gallery.curves if its.name == "precision_recall"]
    over_time = [its for its in gallery.curves if its.name in _OVER_TIME]
    main = [its for its in gallery.curves if its not in rest + over_time]
    return section(
        "performance",
        f"Performance of {evidence.subject}",
        main_measures(evidence),
        figures(*main, *gallery.breakdown),
        Slider(slider) if slider else None,
        by_horizon(evidence),
        by_subject(evidence),
        per_class(evidence),
        per_target(evidence),
        folded("over-time", "Scores over time, and follow-up", figures(*over_time)),
        section(
            "metrics",
            "Every metric, and what it means",
            all_metrics(evidence),
            confusion_per_target(evidence),
            figures(*rest),
        ),
        section("coverage", "Conformal prediction", coverage(evidence)),
    )


def _sites(evidence: Evidence, gallery: Gallery) -> Section | None:
    found = evidence.overall.sites
    tables = (site_table(column, evidence) for column in found)
    noun = "batch" if all(sites.is_batch for sites in found.values()) else "site"
    return section("sites", f"Performance by {noun}", *tables, figures(*gallery.sites))


def _models(evidence: Evidence, gallery: Gallery) -> Section | None:
    together, *by_split = gallery.comparisons
    return section(
        "models",
        "The models compared",
        " ".join(filter(None, [*ensembling(evidence), final_model(evidence)])),
        scores(evidence),
        folded("model-plot", "The scores as a plot", figures(together)),
        section("added-value", "Added value", paired_differences(evidence), nested(evidence)),
        section("tests", "Differences between the models", differences(evidence), gains(evidence)),
        section(
            "splits",
            "The score in each split",
            figures(*by_split),
            per_split(evidence),
            in_paper=evidence.config.split.variation == "periods",
        ),
        section(
            "training",
            "Training and tuning",
            stopping(evidence),
            figures(*gallery.learning),
            *grids(evidence),
            in_paper=False,
        ),
    )


def _drivers(evidence: Evidence, gallery: Gallery) -> Section | None:
    notes = evidence.explanation.notes if evidence.explanation else []
    glms: list[Section | None] = []
    for at, (name, glm) in enumerate(evidence.glms.items()):
        shown, plots = without_embeddings(glm, evidence), figures(*gallery.ratios.get(name, []))
        table = coefficients(name, shown, evidence) if shown.coefficients else None
        splines = figures(*gallery.splines.get(name, [])), nonlinearity(name, evidence)
        if shown is glm:
            anchor = "equation" if name == evidence.subject else f"glm-{at}"
            title, parts = f"Coefficients and equation of {name}", equations(name, glm, evidence)
            glms.append(
                section(
                    anchor,
                    title,
                    plots,
                    table,
                    *splines,
                    *parts,
                    baseline_table(name, glm, evidence),
                )
            )
        elif table:
            glms.append(
                section(f"glm-{at}", f"Coefficients of {name}", _EMBEDDED, plots, table, *splines)
            )
    for at, (name, fits) in enumerate(evidence.equations.items()):
        anchor = "equation" if name == evidence.subject else f"published-{at}"
        glms.append(section(anchor, f"The equation of {name}", *published(name, fits, evidence)))
    return section(
        "drivers",
        "What drives the predictions",
        " ".join([*only_if(gallery.importance, [NOT_CAUSAL]), *notes]),
        figures(*gallery.importance[:1]),
        section(
            "dependence",
            "How the prediction changes with each leading column",
            figures(*gallery.importance[1:]),
        ),
        section(
            "importances", "Importance in each model", importance_table(evidence), in_paper=False
        ),
        *signatures(evidence),
        *(replace(its, is_open=True) if its and its.anchor == "equation" else its for its in glms),
    )


def _errors(evidence: Evidence, gallery: Gallery) -> Section | None:
    between = folded("gaps", "Gaps between subgroups", gaps(evidence))
    by_subgroup = section("subgroups", "Subgroups", *subgroups(evidence), between, is_open=True)
    data = evidence.config.data
    cases = _CASES.format(evidence.terms.error) + only_if(not evidence.is_published, _DISAGREEMENTS)
    cases += only_if(data.text or data.images, _EXAMPLES)
    return section(
        "errors",
        "Where it fails",
        quarters(evidence),
        by_subgroup or _NO_SUBGROUPS,
        section("cases", "The worst errors", cases, in_paper=False),
    )


def _methods(evidence: Evidence, gallery: Gallery) -> Section | None:
    sources = section(
        "sources", "Files and versions", hashes(evidence), versions(evidence), in_paper=False
    )
    text = folded("methods-text", "The text for a paper", *paragraphs(evidence))
    return section("methods", "Methods", text, sources)


def _titles(parts: Iterable[Part]) -> Iterator[tuple[str, str]]:
    for part in parts:
        if isinstance(part, Section):
            yield part.anchor, part.title
            yield from _titles(part.parts)
        elif isinstance(part, Text) and part.anchor:
            yield part.anchor, f"Methods: {part.lead.lower()}"
