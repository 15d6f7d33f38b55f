"""The audit of an external set: is it really new to the study?"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.audit.characteristics import describe
from heldout.audit.drift import unseen_categories
from heldout.audit.integrity import ids_at, or_near_copies, placeholder, scaffolds_of_study
from heldout.audit.record import Audit
from heldout.config.split import Split
from heldout.core.ids import SAMPLE_ID, first_ids
from heldout.core.samples import Samples
from heldout.core.schema import Finding, hash_column
from heldout.phrases import counted, quoted
from heldout.reading.near_copies import placeholders, with_near_copies
from heldout.splits.assignment import Assignment
from heldout.splits.gaps import too_late
from heldout.splits.units import duplicate_codes


def audit_external(
    external: Samples, assignment: Assignment, study: Samples, split: Split
) -> Audit:
    everything, learned = np.ones(len(external), bool), np.ones(len(study), bool)
    findings = [
        *external.schema.findings,
        *_shared_names(external, study),
        *([] if split.duplicates == "independent" else _shared_rows(external, study)),
        *(scaffolds_of_study(external, study) if split.method == "scaffold" else []),
        *_within_the_gap(external, study, split),
        *([] if split.is_none else unseen_categories(study, learned, external, everything)),
    ]
    described = describe(external, {"test": everything}, assignment.groups)["test"]
    schema, rows = study.schema, len(external)
    checked = {
        "id_overlap": schema.id and rows,
        "group_overlap": schema.group and len(pc.unique(external.table[schema.group])),
        "duplicates_across_partitions": split.duplicates == "together" and schema.inputs and rows,
        "time_gap": split.gap and external.times is not None and rows,
        "scaffold_overlap": split.method == "scaffold" and rows,
        "missing_code": len(schema.features),
        "unseen_categories": not split.is_none and len(schema.features),
    }
    return Audit(
        partitions={"external": described},
        findings=findings,
        checked={check: examined for check, examined in checked.items() if examined},
    )


def _shared_names(external: Samples, study: Samples) -> Iterator[Finding]:
    schema = study.schema
    for noun, name, column in (("ID", schema.id, SAMPLE_ID), ("group", schema.group, schema.group)):
        if name is None:
            continue
        shared = np.asarray(pc.is_in(external.table[column], pc.unique(study.table[column])))
        if shared.any():
            names = pc.unique(external.table[column].filter(shared))
            yield Finding(
                check=f"{noun.lower()}_overlap",
                level="error",
                count=len(names),
                columns=[name],
                ids=ids_at(external, shared),
                message=f"It shares {counted(len(names), noun)} of {quoted(name)} with the study "
                f"({first_ids(names)}). Remove those rows or, if they are others, rename them.",
            )


def _within_the_gap(external: Samples, study: Samples, split: Split) -> Iterator[Finding]:
    """Only a warning, since a set from another place may well be from the same time."""
    if not split.gap or external.times is None or study.times is None:
        return
    both = pa.chunked_array([np.concatenate([study.times, external.times])])
    is_late = too_late(both, np.arange(len(both)) >= len(study), split.gap)[: len(study)]
    if is_late.any():
        yield Finding(
            check="time_gap",
            count=int(is_late.sum()),
            columns=[str(study.schema.split_column)],
            message=f"The study has {counted(is_late.sum(), 'row')} within the gap ({split.gap}) "
            "of this set's first row, or later. Their labels were not yet known then, so a model "
            "that learned from them, as a refit does, may score better than it would have in use.",
        )


def _shared_rows(external: Samples, study: Samples) -> Iterator[Finding]:
    schema = study.schema
    if not schema.inputs:
        return
    columns = [*schema.inputs, *map(hash_column, schema.images)]
    both = pa.concat_tables([its.table.select(columns) for its in (study, external)])
    codes = duplicate_codes(with_near_copies(both, schema), schema.inputs)
    shared = np.isin(codes[len(study) :], codes[: len(study)])
    for kind, rows in placeholders(both, schema, codes):
        yield from placeholder(external, kind, rows[len(study) :])
    if shared.any():
        # A few equal rows can be chance. When most are, the set is the study's data again.
        is_copy = shared.mean() > 0.5
        yield Finding(
            check="duplicates_across_partitions",
            level="error" if is_copy else "warning",
            count=int(shared.sum()),
            ids=ids_at(external, shared),
            message=f"Of its {counted(len(shared), 'row')}, {counted(shared.sum(), 'has', 'have')} "
            f"the features of a row of the study{or_near_copies(schema)}. Copies flatter the "
            "score. Remove them or, if they are coincidences, set `duplicates: independent` under "
            "split.",
        )
