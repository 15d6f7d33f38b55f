"""results/study.json: what was asked for, and what the data turned out to be."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from heldout.data.names import ColumnFinder
from heldout.data.samples import load_schema
from heldout.files import RESULTS, write_json
from heldout.parquet import read_header
from heldout.predictions import header_for
from heldout.provenance import Provenance

STUDY = RESULTS / "study.json"


def record_study(
    path: Path, config: Mapping[str, Any], samples: Path, provenance: Provenance
) -> None:
    # Scoring would find a misspelled slice too, but only after all training.
    finder = ColumnFinder(pq.read_schema(samples).names, "the data")
    for name in config["evaluate"]["slices"]:
        finder.find(name, "evaluate.slices")

    schema = load_schema(samples)
    content = {
        "config": config,
        "data": read_header(samples)["provenance"]["inputs"],
        "samples": pq.read_metadata(samples).num_rows,
        "unlabelled": schema.unlabelled,
        **header_for(schema.task),
        "columns": schema.types,
        "provenance": provenance,
    }
    write_json(path, content)
