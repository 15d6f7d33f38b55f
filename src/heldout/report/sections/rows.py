"""Table 1, and how the rows that test the model differ from those that made it."""

from collections.abc import Iterator

from heldout.core.disclosure import FEWEST_ROWS, OTHER
from heldout.evaluation.characteristics import Characteristic, Contrast, Distribution
from heldout.phrases import counted, listed, only_if
from heldout.report.evidence import Evidence
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import ROLES, measurement

_NOTABLE = 0.25
_NAMED = 4
_SUMMARIES = {"mean": "mean (SD)", "median": "median (IQR)", "ends": "range", "counts": "n (%)"}


def sizes(evidence: Evidence) -> Table | None:
    if len(evidence.audits) == 1 or evidence.config.split.variation == "shuffled":
        return None
    counts = [{name: part.rows for name, part in a.partitions.items()} for a in evidence.audits]
    names = [name for name in ROLES if any(its.get(name) for its in counts)]
    rows = [
        Row([split, *(f"{its.get(name, 0):,}" for name in names)])
        for split, its in zip(evidence.split_names, counts, strict=True)
    ]
    return Table("Rows in each split", ["Split", *map(str.capitalize, names)], rows)


def table_one(evidence: Evidence) -> Table | None:
    if not evidence.characteristics:
        return None
    contrast = evidence.characteristics.by_outcome
    note = ""
    if not evidence.external and contrast.groups[0][1] < evidence.samples:
        note = (
            "Test rows are left out until they are evaluated. "
            if evidence.is_validation
            else "Unused rows are left out. "
        )
    title = "Characteristics of the " + only_if(evidence.external, "external ") + "rows"
    return _table(
        title + only_if(len(contrast.groups) > 1, ", by outcome"), contrast, evidence, note
    )


def against_development(evidence: Evidence) -> Table | None:
    if not (contrast := _against_development(evidence)):
        return None
    note = "SMD is the standardised mean difference: about 0.2 is small, and 0.8 large. "
    title = f"{contrast.groups[0][0]} and {contrast.groups[1][0].lower()} rows compared"
    return _table(title, contrast, evidence, note, has_differences=True)


def earlier_rows(evidence: Evidence) -> str:
    """A published model's development rows are not in the study."""
    return "the study's own rows" if evidence.is_published else "the development rows"


def differing_columns(evidence: Evidence) -> str:
    if not (contrast := _against_development(evidence)):
        return ""
    columns = contrast.characteristics
    known = {its.column: its.difference for its in columns if its.difference is not None}
    notable = sorted((name for name in known if known[name] > _NOTABLE), key=known.__getitem__)
    apart = [evidence.quoted(its.column) for its in columns if _has_nothing_in_common(its)]
    sentences, earlier = [], earlier_rows(evidence)
    if apart:
        apart[_NAMED:] = only_if(len(apart) > _NAMED, [counted(len(apart) - _NAMED, "other")])
        sentences.append(f"These rows share no value with {earlier} in {listed(apart)}.")
    if notable:
        named = (f"{evidence.quoted(name)} ({known[name]:.2f})" for name in notable[::-1][:_NAMED])
        sentences.append(
            f"By standardised difference, these rows differ most from {earlier} in {listed(named)}."
        )
    elif known and not apart:
        features = sum(not its.is_target and its.column in known for its in columns)
        compared = [
            *only_if(features < len(known), ["the outcome"]),
            *only_if(features, [f"the {counted(features, 'feature')} compared"]),
        ]
        sentences.append(
            f"In {listed(compared)}, no standardised difference from {earlier} exceeds {_NOTABLE}."
        )
    return " ".join(sentences)


def _has_nothing_in_common(column: Characteristic) -> bool:
    """Such a column has no finite difference. It may be blank on one side."""
    if column.difference is not None or column.shown_as == "ends":
        return False
    first, second = column.groups[-2:]
    if column.shown_as == "counts":
        return any(first.counts.values()) or any(second.counts.values())
    return bool(first.numbers) != bool(second.numbers) or (
        "sd" in first.numbers and "sd" in second.numbers and first.numbers != second.numbers
    )


def _against_development(evidence: Evidence) -> Contrast | None:
    return evidence.characteristics.against_development if evidence.characteristics else None


def _table(
    title: str, contrast: Contrast, evidence: Evidence, note: str, *, has_differences: bool = False
) -> Table:
    names, totals = zip(*contrast.groups, strict=True)
    rows = [Row(["Rows", *(f"{count:,}" for count in totals), ""], "strong")]
    for its in contrast.characteristics:
        if its.is_target and names[1:] == evidence.task.classes != ():  # They head the columns.
            whole, *parts = contrast.weights or totals
            shares = (
                _share(n, totals[0], part / whole)
                for n, part in zip(totals[1:], parts, strict=True)
            )
            rows[0] = Row(["Rows", f"{totals[0]:,}", *shares, ""], "strong")
            continue
        if its.column == evidence.config.data.event and names[0] == "All" and names[1:]:
            continue  # So does the way in which the follow-up ended.
        difference = f"{its.difference:.2f}" if its.difference is not None else ""
        rows += _rows(its, list(totals), only_if(has_differences, difference), evidence)
    kinds = {its.shown_as for its in contrast.characteristics}
    note += only_if("median" in kinds, " IQR is the first and the third quartile.")
    note += only_if("counts" in kinds, " A level's share is of the rows with a value.")
    if contrast.weights:
        note += (
            f" Counts are of rows. Percentages{only_if(has_differences, ', SMDs')}, means, SDs, "
            f"medians and quartiles are weighted by {evidence.quoted(evidence.config.data.weight)}."
        )
        findings = evidence.external_audit.findings if evidence.external_audit else []
        if any(its.check == "no_weights" for its in findings):
            note += " The external rows have no weights, so each counts once."
    if any(OTHER in its.groups[0].counts for its in contrast.characteristics):
        note += f" {OTHER} pools the rarest levels, and any with fewer than {FEWEST_ROWS} rows."
    if not any(group.missing for its in contrast.characteristics for group in its.groups):
        note += " No value in these columns is missing."
    shown = sum(not its.is_target for its in contrast.characteristics)
    describable = sum(
        its not in ("text", "image", "molecules") for its in evidence.columns.values()
    )
    if shown < describable:
        note += f" {shown:,} of the {describable:,} features are shown."
    if names[1:] == evidence.task.classes != ():
        plain = "Without the outcome", "With the outcome"
        names = names[0], *(plain if evidence.is_yes_or_no else evidence.class_names)
    return Table(title, ["", *names, "SMD"], rows, " ".join(note.split()))


def _rows(
    column: Characteristic, totals: list[int], difference: str, evidence: Evidence
) -> Iterator[Row]:
    name = Cell(
        evidence.label(column.column),
        only_if(column.is_target, "outcome, ") + _SUMMARIES[column.shown_as],
    )
    pairs = list(zip(column.groups, totals, strict=True))
    summaries = (_summary(column, its, total - its.missing) for its, total in pairs)
    yield Row([name, *summaries, difference])
    for level in column.groups[0].counts:
        cells = [
            _share(its.counts[level], total - its.missing, its.shares.get(level))
            for its, total in pairs
        ]
        yield Row([evidence.level(column.column, level), *cells, ""], "level")
    if any(its.missing for its in column.groups):
        cells = [_share(its.missing, total, its.missing_share) for its, total in pairs]
        yield Row(["(missing)", *cells, ""], "level")


def _share(count: int, total: int, of_weight: float | None) -> Cell:
    return Cell(f"{count:,}", f"{of_weight or count / total:.1%}" if total else "")


def _summary(column: Characteristic, group: Distribution, known: int) -> Cell | str:
    if 0 < known < FEWEST_ROWS and column.shown_as != "counts":
        return "too few"
    if group.ends:
        return " to ".join(dict.fromkeys(group.ends))
    if not (numbers := group.numbers):
        return ""
    whole = next(its.numbers for its in column.groups if its.numbers)
    if column.shown_as == "mean":
        mean, sd = (measurement(numbers.get(key, 0), whole.get("sd", 0)) for key in ("mean", "sd"))
        return Cell(mean, only_if("sd" in numbers, sd))
    spread = whole["q3"] - whole["q1"] or whole.get("sd", 0)
    q1, median, q3 = (
        measurement(numbers[key], spread, is_whole=column.is_whole)
        for key in ("q1", "median", "q3")
    )
    return Cell(median, f"{q1} to {q3}")
