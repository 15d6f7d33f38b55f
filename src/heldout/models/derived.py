"""A model's `text` and `images`: such a column becomes numeric ones, which every kind can take."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from heldout.config.models import NGRAMS, Trainable
from heldout.core.arrays import Floats, Mask
from heldout.core.samples import Samples
from heldout.core.schema import file_column
from heldout.features.preprocessing import Derived, Ngrams, Numeric, Preprocessing
from heldout.models.training_rows import TrainingRows, beside
from heldout.storage.layout import Layout

if TYPE_CHECKING:
    from heldout.encoders.embedding import Embedder


@dataclass(frozen=True)
class Deriver:
    """Where the encoders are, and what computes with them."""

    folder: Path = Layout().folder
    device: str = "auto"
    threads: int = 1
    uses_cache: bool = True
    _embedders: dict[str, "Embedder"] = field(default_factory=dict)

    def fit(
        self, model: Trainable, whole: Preprocessing, rows: TrainingRows, train: Mask
    ) -> tuple[Preprocessing, TrainingRows]:
        """Return the preprocessing and the rows, each with the numbers that the model asks for."""
        own, derived = whole.for_model(model.columns), {}
        columns: dict[str, pa.ChunkedArray] = {}
        ways = dict.fromkeys(own.text, model.text) | dict.fromkeys(own.images, model.images)
        for name, way in ((name, way) for name, way in ways.items() if way):
            samples = rows.with_only(name)
            by: Ngrams | str = way
            if way == NGRAMS:
                by, values = _cross_fitted(samples, name, train, rows)
            else:
                values = self._numbers(way, samples.table, name, name in own.images)
            added = _named(name, by, values, samples)
            features = {key: Numeric.fit(its.filter(train)) for key, its in added.items()}
            derived[name], columns = Derived(by=by, features=features), columns | added
        return whole.model_copy(update={"derived": derived}), rows.adding(pa.table(columns))

    def added_to(self, preprocessing: Preprocessing, table: pa.Table) -> pa.Table:
        for name, its in preprocessing.derived.items():
            values = self._numbers(its.by, table, name, name in preprocessing.images)
            table = beside(table, pa.table(list(values.T), list(its.features)))
        return table

    def forget(self) -> None:
        """Free the embeddings that are kept for the next fit to predict the same rows."""
        for embedder in self._embedders.values():
            embedder.known.clear()

    def _numbers(self, by: Ngrams | str, table: pa.Table, name: str, is_image: bool) -> Floats:
        if isinstance(by, Ngrams):
            from heldout.features.ngrams import ngram_scores

            return ngram_scores(by, table[name])

        from heldout.encoders.embedding import Embedder

        if by not in self._embedders:
            self._embedders[by] = Embedder(
                by, self.folder, self.device, self.threads, self.uses_cache
            )
        paths = table[file_column(name)] if is_image else None
        return self._embedders[by].embeddings(table[name], paths)


def _cross_fitted(
    samples: Samples, name: str, train: Mask, rows: TrainingRows
) -> tuple[Ngrams, Floats]:
    from heldout.features.ngrams import fit_ngrams, ngram_scores

    texts = samples.table[name]
    ngrams, own = fit_ngrams(
        texts.filter(train), samples.outcome[train], rows.task, rows.groups[train]
    )
    scores = np.empty((len(train), own.shape[1]))
    scores[train], scores[~train] = own, ngram_scores(ngrams, texts.filter(~train))
    return ngrams, scores


def _named(
    name: str, by: Ngrams | str, values: Floats, samples: Samples
) -> dict[str, pa.ChunkedArray]:
    task = samples.schema.task
    if isinstance(by, Ngrams):
        outputs = task.classes if task.has_an_output_per_class else task.targets
        parts = [f"n-gram score for {each}" for each in outputs] or ["n-gram score"]
    else:
        parts = [f"embedding {at}" for at in range(values.shape[1])]
    pairs = zip(parts, values.T, strict=True)
    return {f"{name} ({part})": pa.chunked_array([column]) for part, column in pairs}
