"""`heldout predict`: apply the final model of a study or an export to new rows. It never scores."""

import os
from collections.abc import Sequence
from pathlib import Path

from heldout.cli.outputs import check_outputs, write_output
from heldout.config.flags import dialect_from, pointing_to_the_flag
from heldout.errors import HeldoutError
from heldout.phrases import counted, quoted
from heldout.reading.new_rows import read_new_rows
from heldout.serving.final import FinalModel
from heldout.serving.manifest import MANIFEST, Manifest
from heldout.storage.files import replacing, sha256
from heldout.storage.layout import Layout
from heldout.study.frozen import Frozen
from heldout.study.study import Study


def run(table: Path, output: Path, directory: Path, device: str, read: Sequence[str]) -> str:
    layout = Layout(directory.resolve())
    if (layout.root / MANIFEST).exists() and not layout.receipts.exists():
        manifest = Manifest.of_export(layout.root)
        sources = [layout.root / name for name in manifest.files]
    else:
        frozen = Frozen(Study(layout.root))
        manifest, sources = frozen.manifest(), frozen.sources()
        if output.resolve().is_relative_to(layout.folder.resolve()):
            raise HeldoutError(
                f"{output} is in the study's {Layout().folder}/. Choose another folder."
            )
    check_outputs(output, [], [table, *sources])
    model = FinalModel(layout.root, manifest, device, os.cpu_count() or 1)
    dialect = dialect_from(read, manifest.inputs.reading)
    with pointing_to_the_flag():
        rows = read_new_rows(table, dialect, model.study)

    answer = model.predict(rows)
    provenance = model.provenance({str(table.absolute()): sha256(table)})
    with replacing(output) as scratch:
        header = model.study.schema.task.header() | {"provenance": provenance}
        notes = write_output(scratch, output.suffix, answer.table, header)
    members = counted(len(manifest.members), "member")
    done = f"Wrote {counted(len(answer.table), 'row')}, from {members}, to {output}."
    if positive := model.study.schema.task.positive:
        done += f" The probability is that of {quoted(positive)}."
    return "\n".join([*(f"Warning: {warning}" for warning in answer.warnings), done, *notes])
