"""What each partition holds, and what the audit found."""

import math
from collections.abc import Iterator, Mapping, Sequence

from heldout.audit.overview import Overview
from heldout.audit.record import Labels, Partition, Statistics
from heldout.phrases import counted, only_if
from heldout.report.evidence import Evidence
from heldout.report.numbers import number
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import ROLES

_FEATURES_SHOWN = 40
_LEVELS_SHOWN = 4


def sizes(evidence: Evidence) -> Table | None:
    if len(evidence.audits) == 1 or evidence.config.split.variation == "shuffled":
        return None
    names = [name for name in ROLES if any(_rows_in(a.partitions, name) for a in evidence.audits)]
    rows = [
        Row([split, *(f"{_rows_in(audit.partitions, name):,}" for name in names)])
        for split, audit in zip(evidence.split_names, evidence.audits, strict=True)
    ]
    return Table("Samples in each split", ["Split", *map(str.capitalize, names)], rows)


def characteristics(evidence: Evidence) -> Table:
    named = {name: part for name, part in evidence.audits[0].partitions.items() if part.rows}
    if whole := evidence.audits[0].all_rows:
        named = {"all rows": whole}
    if evidence.external_audit:
        named |= evidence.external_audit.partitions
    parts = list(named.values())
    rows = [Row(["Samples", *(f"{part.rows:,}" for part in parts)], "strong")]
    if any(part.groups != part.rows for part in parts):
        rows.append(Row(["Groups", *(f"{part.groups:,}" for part in parts)]))
    for target in evidence.targets:
        rows += _label_rows(target, [part.targets.get(target, part) for part in parts])
    features = list(parts[0].features)
    for feature in features[:_FEATURES_SHOWN]:
        rows += _feature_rows(feature, parts)

    notes = [
        "Numbers are mean ± sd.",
        "Shares are of the column's samples or, for a class, of the labelled ones.",
    ]
    if evidence.terms.labels_note and (evidence.external or not whole):
        notes.append(evidence.terms.labels_note)
    if len(features) > _FEATURES_SHOWN:
        notes.append(f"audit.json has the other {len(features) - _FEATURES_SHOWN:,} features.")
    return Table("Characteristics", ["", *map(str.capitalize, named)], rows, " ".join(notes))


def findings(evidence: Evidence) -> list[tuple[str, str]]:
    """Return where each finding applies, and its message."""
    found = []
    if evidence.external_audit:
        found += [("external set", f.message) for f in evidence.external_audit.findings]
    for finding in Overview.of({}, evidence.audits).findings:
        first, *others = finding.splits
        where = f"split-{first}" + only_if(others, f" and {counted(len(others), 'other')}")
        found.append((only_if(len(evidence.audits) > 1, where), finding.message))
    return found


def _rows_in(partitions: Mapping[str, Partition], name: str) -> int:
    return partitions[name].rows if name in partitions else 0


def _label_rows(target: str, parts: Sequence[Labels]) -> Iterator[Row]:
    name = Cell(target, "target")
    if not parts[0].classes:
        yield Row([name, *(_quantity(part.target or {}, part.rows) for part in parts)])
        return
    yield Row([name, *[""] * len(parts)], "heading")
    for label in parts[0].classes:
        yield Row([label, *(_share(p.classes.get(label, 0), p.rows) for p in parts)], "level")


def _feature_rows(feature: str, parts: Sequence[Partition]) -> Iterator[Row]:
    summaries = [part.features.get(feature, {}) for part in parts]
    tops = [top if isinstance(top := summary.get("top"), dict) else {} for summary in summaries]
    if not any(tops):
        known = [part.rows - part.missing.get(feature, 0) for part in parts]
        yield Row([feature, *map(_quantity, summaries, known)])
    else:
        counts = [summary.get("levels", 0) for summary in summaries]
        yield Row([feature, *(Cell("", counted(int(str(n)), "level")) for n in counts)], "heading")
        for level in list(next(filter(None, tops)))[:_LEVELS_SHOWN]:
            # The audit keeps only the commonest levels, so one that it lacks may still occur.
            cells = [
                _share(top.get(level, 0), part.rows)
                if level in top or len(top) == count
                else "rare"
                for top, count, part in zip(tops, counts, parts, strict=True)
            ]
            yield Row([level, *cells], "level")
    if any(feature in part.missing for part in parts):
        cells = [_share(part.missing.get(feature, 0), part.rows) for part in parts]
        yield Row(["(missing)", *cells], "level")


def _share(count: int, total: int) -> Cell:
    return Cell(f"{count:,}", f"{count / total:.1%}" if total else "")


def _quantity(summary: Statistics, count: int) -> Cell:
    mean, sd = summary.get("mean"), summary.get("sd")
    if isinstance(mean, float | int) and isinstance(sd, float | int):
        sd *= math.sqrt(count / max(count - 1, 1))  # The audit divides by n, and papers by n - 1.
        like = min(max(abs(mean), sd), 100 * sd) or mean  # A year needs decimals for its sd.
        return Cell(number(mean, like), f"± {number(sd, like)}")
    if "min" in summary:
        first, last = (str(summary[end]).partition("T")[0] for end in ("min", "max"))
        return Cell(first, f"to {last}")
    return Cell("", "not shown")
