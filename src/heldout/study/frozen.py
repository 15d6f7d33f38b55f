"""A study's final model: its model.json, and the files that this names, as its jobs left them."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

from heldout.config.kinds import of_its_kind
from heldout.config.select import Select
from heldout.config.stages import Measuring
from heldout.core.samples import SamplesFile
from heldout.core.schema import file_column
from heldout.ensemble.predictor import Ensemble, Fit, Member
from heldout.ensemble.selection import pool_files
from heldout.errors import HeldoutError
from heldout.phrases import only_if, quoted
from heldout.reading.metric_columns import load_for_metrics
from heldout.serving.manifest import Manifest
from heldout.serving.training_rows import describe_inputs
from heldout.splits.assignment import Assignment
from heldout.storage.files import sha256
from heldout.storage.layout import REFIT, Layout, SplitKey, encoder_in
from heldout.storage.records import requirements
from heldout.study.changes import IGNORED_WHEN_PREDICTING
from heldout.study.plan import splits_of
from heldout.study.receipts import Receipt, is_result
from heldout.study.study import Study

_NAMES = Layout()
_TRIAL_ROWS, _TRIAL_ROWS_TO_ENCODE = 200, 16


class Frozen:
    """The model that `predict` and `export` use. `Study` says whether it still holds."""

    def __init__(self, study: Study) -> None:
        self._study, self._root, self._trail = study, study.layout.root, study.trail
        is_published = study.is_published and str(_NAMES.split(0).model) in self._trail.writers
        if not (is_published or study.was_scored("validation")):
            raise HeldoutError(
                f"{self._root} holds no finished study. Run snakemake there first, or give -d."
            )
        self._config = study.config
        self._require([_NAMES.split(0).model if is_published else _NAMES.set("validation").summary])
        self._all_splits = splits_of(self._config, study.layout)
        self._splits: Sequence[SplitKey] = [REFIT] if self._config.split.refit else self._all_splits
        self.selections = [study.layout.split(split).selection for split in self._splits]
        if self._config.split.refit and self._name(self.selections[0]) not in self._trail.writers:
            raise HeldoutError(
                "The final model learns from the test rows too, so it is fitted only once they "
                "are opened. Run snakemake with the target `final`."
            )
        self._require(name for path in self.selections for name in self.receipt(path).written)

    def receipt(self, path: Path | str) -> Receipt:
        return self._trail.writers[self._name(path)]

    def manifest(self, model: str | None = None) -> Manifest:
        """Describe the ensemble, or one `model`. Every file is what the jobs wrote or ran."""
        ensemble = self._ensemble()
        if model and [model] != self._config.in_the_ensemble:
            ensemble = Ensemble(
                predictor=ensemble.predictor.only(model), threshold=ensemble.threshold
            )
        predictor = ensemble.predictor.pruned()
        if (name := self._config.published) and not any(predictor.each(Fit)):
            raise HeldoutError(
                f"The study has only the predictions of {quoted(name)}, so heldout can't apply it "
                "to new rows. For that, give the model as `kind: equation`."
            )
        used = [fit for its in predictor.each(Member) for fit in its.trained().each(Fit)]
        results = [_NAMES.folder / name for fit in used for name in fit.files] + self.selections
        self._require(results)
        files = {name: self.receipt(name).written[name] for name in map(self._name, results)}
        own, fits, has_dataset = dict[str, str](), [], False
        encoders = set[str]()
        for fit in used:
            training = self.receipt(_NAMES.folder / fit.weights)
            own |= self._users_files(training)
            settings = training.recipe.settings["model"]
            has_dataset |= bool(settings.get("dataset"))
            encoders.update(of_its_kind(settings).frozen.values())
            # A glm reads the rows too, but pools rare categories as the preprocessing does.
            fits.append((fit, not of_its_kind(settings).uses_preprocessing and fit.kind != "glm"))
        for copy in (encoder_in(_NAMES.folder, name).files for name in sorted(encoders)):
            self._require([copy])
            inside = sorted((self._root / copy).glob("[!.]*"))
            files |= {self._name(path): sha256(path) for path in inside}
        samples = self._study.layout.samples
        data = self.receipt(samples).recipe.settings["data"]
        is_held_out = self._config.split.holds_out_validation(self._splits[0])
        learned = ["train"] if is_held_out else ["train", "validation"]
        if self._config.split.is_none:  # New rows are held to those that it was validated on.
            learned = ["test"]
        folder = self._study.layout.folder
        inputs = describe_inputs(
            folder, samples, self._assignments(), data, fits, learned, of_one_model=bool(model)
        )
        return Manifest(
            predictor=predictor,
            threshold=ensemble.threshold,
            conformal=ensemble.conformal,
            inputs=inputs,
            has_dataset=has_dataset,
            files=files | own,
            own_files=sorted(own),
            fits_folder=str(_NAMES.folder),
        )

    def some_rows(self) -> pa.Table:
        """Return some typed training rows, to try a model on."""
        stored = SamplesFile(self._study.layout.samples)
        partition = "test" if self._config.split.is_none else "train"
        is_training = Assignment.load(self._assignments()[0], stored.load([])).rows(partition)
        most = _TRIAL_ROWS_TO_ENCODE if self._config.encoders else _TRIAL_ROWS
        samples = stored.load(rows=is_training & (np.cumsum(is_training) <= most))
        table = samples.table
        for name in map(file_column, samples.schema.images):
            paths = [path and str(self._root / path) for path in table[name].to_pylist()]
            table = table.drop_columns(name).append_column(name, pa.array(paths, pa.string()))
        return table

    def requirements(self) -> list[str]:
        """Return what pip takes to install the versions that read the data and trained on it."""
        receipts, _ = self._trail.upstream_of(map(self._name, self.selections))
        jobs = (
            made.recipe
            for made in receipts
            if made.recipe.stage in ("read", "train", "write_model")
        )
        pins = set(requirements(["heldout"]))
        for library, version in {pair for job in jobs for pair in job.libraries.items()}:
            (name, *_) = [*requirements([library]), library][0].split("==")
            pins.add(f"{name}=={version.partition('+')[0]}")  # No index has torch's "+cpu".
        return sorted(pins)

    def data_files(self) -> list[Path]:
        data = self._config.data
        return [self._root / name for name in (*data.files, *data.external.values())]

    def _assignments(self) -> list[Path]:
        return [self._study.layout.split(split).assignment for split in self._splits]

    def _ensemble(self) -> Ensemble:
        """Return the refit's, the only split's, or the mean of several."""
        splits = [Ensemble.load(self._root / _NAMES.split(split).model) for split in self._splits]
        if len(splits) == 1:
            return splits[0]
        pooled = self._trail.writers.get(str(_NAMES.pooled_model))
        if pooled and pooled.inputs["selections"] == list(map(self._name, self.selections)):
            self._require(pooled.written)
            return Ensemble.load(self._root / _NAMES.pooled_model)
        # No run has come as far as pooling these splits, and nothing is written here.
        settings = self.receipt(self.selections[0]).recipe.settings
        choices = pool_files(
            Select(**settings["select"]),
            load_for_metrics(self._study.layout.samples, Measuring.model_validate(settings)),
            self._assignments(),
            self.selections,
            [self._study.layout.scored("validation", split).ensemble for split in self._splits],
        )
        return choices.mean_of(splits)

    def sources(self) -> list[Path]:
        """Return every file that a job read, or that the recorded config names as data."""
        named, splits = [*self._config.data.external.values()], [*self._all_splits, *self._splits]
        for model, split in product(self._config.imported().values(), splits):
            named += (model.file("test", split, name) for name in (None, *model.external))
        read = (name for made in self._trail.receipts for name in made.read)
        return [
            self._root / name
            for name in {*named, *read, str(_NAMES.ledger)} - self._trail.writers.keys()
        ] + [self._study.layout.try_ledger]

    def _users_files(self, job: Receipt) -> dict[str, str]:
        """Return a model's code, and its watched files unless a copy of the study left them out."""
        own = {name: was for name, was in job.read.items() if not is_result(name)}
        for name in (n for n in own if n.endswith(".py") and not (self._root / n).exists()):
            raise HeldoutError(f"{name} is gone, and a model needs it. Restore the file.")
        return {name: was for name, was in own.items() if (self._root / name).is_file()}

    def _name(self, path: Path | str) -> str:
        return str((self._root / path).relative_to(self._root))

    def _require(self, results: Iterable[Path | str]) -> None:
        if change := self._study.why_stale(map(self._name, results), IGNORED_WHEN_PREDICTING):
            split = self._config.split
            target = only_if(
                split.refit and not split.refits_before_final, " with the target `final`"
            )
            raise HeldoutError(f"The final model is stale: {change}. Run the study{target} again.")
