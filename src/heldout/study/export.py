"""`heldout export`: the final model in a folder of its own, with a model card."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.models import Trainable
from heldout.core.predictions import value_columns
from heldout.encoders import Pretrained
from heldout.ensemble.predictor import Fit
from heldout.errors import HeldoutError
from heldout.evaluation.results import Metrics
from heldout.phrases import counted, listed, only_if, quoted, some, suggestion
from heldout.reading.new_rows import NewRows
from heldout.serving.calculator import (
    CALCULATOR,
    WITH_A_CALCULATOR,
    calculator_page,
    why_no_calculator,
)
from heldout.serving.card import CARD, REQUIREMENTS, model_card
from heldout.serving.final import FinalModel
from heldout.serving.manifest import MANIFEST, Manifest
from heldout.storage.files import sha256
from heldout.storage.layout import ENCODERS, Layout
from heldout.storage.records import trace
from heldout.study.changes import IGNORED_WHEN_PREDICTING
from heldout.study.frozen import Frozen
from heldout.study.study import Study

_FITS = "fits"


def run(
    output: Path, directory: Path, allow_training_rows: bool = False, model: str | None = None
) -> str:
    layout = Layout(directory.resolve())
    _check_output(output, layout)
    stored = Study(layout.root)
    frozen = Frozen(stored)
    config, sets = stored.config, _current_scores(stored)
    if model is not None and not isinstance(config.models.get(model), Trainable):
        names = [name for name, its in config.models.items() if isinstance(its, Trainable)]
        raise HeldoutError(
            f"The study has no model {quoted(model)} that can predict new rows. "
            + suggestion(model, names)
        )
    looks = len({line.look for line in stored.looks if not line.external})
    original, rows = FinalModel(layout.root, frozen.manifest(model), "cpu", 1), frozen.some_rows()
    expected = original.predict(NewRows(rows, [])).table
    keepers = original.models_with_rows(rows)
    if keepers and not allow_training_rows:
        raise HeldoutError(
            f"The export would hold training rows, since {some(keepers)} can't predict without "
            "them. Remove that from the study, or give it weight 0 in select.weights. If those who "
            "get the export may see the rows, add --allow-training-rows or, in Python, "
            "allow_training_rows=True."
        )
    # A module that only predicting imports is on no receipt of training, and the first
    # release's receipts name no imported module at all.
    imported = [os.path.relpath(path, layout.root) for path in original.workspace.imported_files()]
    own = sorted({*original.manifest.own_files, *imported})
    _check_own_files(own, layout.root, frozen.data_files())

    has_a_line = any(its.kind in WITH_A_CALCULATOR for its in config.models.values())
    target = output.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".part", f".{target.name}.", target.parent) as scratch:
        folder = Path(scratch, "export")
        manifest = _copy(original.manifest, own, layout.root, folder)
        manifest.save(folder / MANIFEST, trace({}, {}))
        needs = frozen.requirements()
        (folder / REQUIREMENTS).write_text("\n".join([*needs, ""]), encoding="utf-8")
        records = map(Pretrained.load, (layout.folder / ENCODERS).glob("*/encoder.json"))
        encoders = {its.name: its for its in records}
        card = model_card(manifest, config, sets, looks, needs, keepers, encoders, model)
        (folder / CARD).write_text(card, encoding="utf-8")
        if not (why_not := why_no_calculator(manifest)):
            (folder / CALCULATOR).write_text(calculator_page(manifest, folder, config), "utf-8")
        _try_out(folder, rows, expected)
        folder.rename(target)
    return (
        f"Wrote {f'the model {model}' if model else 'the final model'}, of "
        f"{counted(len(manifest.members), 'member')}"
        + only_if(not model, f" ({listed(sorted(manifest.model_weights()))})")
        + f", to {output}."
        + only_if(not why_not, f" Open {output / CALCULATOR} to try it.")
        + only_if(why_not and has_a_line, f" It has no calculator, since {why_not}.")
        + only_if(own, f" It includes your {some(own)}.")
        + only_if(keepers, f" It holds training rows, in {some(keepers)}.")
        + f"\nBefore you share it, read in {output / CARD} which files can carry traces of rows."
    )


def _check_output(output: Path, layout: Layout) -> None:
    target = output.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir()) or target == Path.cwd()):
        raise HeldoutError(f"{output} exists, and nothing is overwritten. Name a new folder.")
    if target.is_relative_to(layout.folder.resolve()):
        raise HeldoutError(f"{output} is in the study's {Layout().folder}/. Choose another folder.")


def _current_scores(stored: Study) -> dict[str, Metrics]:
    sets = {}
    for rows in stored.sets:
        # A sealed set may never have been opened, or for another model than this one.
        with suppress(*only_if(rows != "validation", [HeldoutError])):
            sets[rows] = stored.metrics(rows, IGNORED_WHEN_PREDICTING)
    return sets


def _check_own_files(names: list[str], root: Path, data: list[Path]) -> None:
    for name in names:
        if Path(name).is_absolute():
            raise HeldoutError(
                f"A model uses {name}, and an export can't depend on this machine's paths. Copy it "
                "into the study's folder and name it by a relative path, or install it as a "
                "package. Then run the study again."
            )
        if any(path.exists() and path.samefile(root / name) for path in data):
            raise HeldoutError(
                f"A model watches {name}, which is the study's data, and an export holds no rows. "
                "Remove it from `watch`, and run the study again."
            )


def _copy(manifest: Manifest, own: list[str], root: Path, folder: Path) -> Manifest:
    """Copy the fits to fits/ and the user's files to code/, and return the manifest for that."""
    # With ../shared/net.py among them, the study's folder lies a level further down.
    depth = max((Path(name).parts.count("..") for name in own), default=0)
    code = Path("code", *["study"] * depth)
    places = {name: os.path.normpath(code / name) for name in own}
    for name in (name for fit in manifest.predictor.each(Fit) for name in fit.files):
        places[f"{manifest.fits_folder}/{name}"] = f"{_FITS}/{name}"
    for path in map(Path, manifest.files):
        if path.is_relative_to(Path(manifest.fits_folder, ENCODERS)):
            places[str(path)] = str(_FITS / path.relative_to(manifest.fits_folder))
    if own:
        (folder / code).mkdir(parents=True)
    files = {}
    for name, place in places.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        files[place] = sha256(shutil.copyfile(root / name, folder / place))
        if files[place] != manifest.files.get(name, files[place]):
            raise HeldoutError(f"{name} changed during the export. Export again.")
    moved = {"files": files, "own_files": own, "fits_folder": _FITS, "code_folder": str(code)}
    return manifest.model_copy(update=moved)


def _try_out(folder: Path, rows: pa.Table, expected: pa.Table) -> None:
    """Predict some rows from the export alone, so that a missing file shows now and not later."""
    model = FinalModel(folder, Manifest.of_export(folder), "cpu", 1)
    if model.manifest.has_dataset:
        return  # Its rows may name files, such as images, that stay with the study.
    way_out = "List each file that your code reads under `watch`, and run the study again."
    try:
        found = model.predict(NewRows(rows, [])).table
    except (OSError, ImportError) as error:
        raise HeldoutError(f"The exported model can't predict: {error}. {way_out}") from None
    for name in value_columns(model.study.schema.task):
        if not np.allclose(found[name], expected[name], rtol=1e-6, atol=1e-9):
            raise HeldoutError(f"The exported model predicts otherwise than the study. {way_out}")
