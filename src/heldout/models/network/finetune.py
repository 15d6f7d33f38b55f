"""Fine-tuning: a pretrained encoder with a head, and the dataset that feeds it.

The encoder's settings and its tokenizer are kept in `spec.fitted`, so best.pt predicts by itself.
"""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from torch import Tensor, nn

from heldout.encoders.network import Collator, Pooled, Role, roles_of
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing
from heldout.models import Spec
from heldout.models.network.settings import HEAD_RATE, DatasetSource
from heldout.phrases import quoted, some
from heldout.storage.layout import Layout, encoder_in


class WithHead(nn.Module):
    def __init__(self, name: str, spec: Spec) -> None:
        super().__init__()
        self._name, self._role = name, spec.fitted["role"]
        with _unpacked(spec) as folder:
            self.encoder = Pooled(Collator(name, folder, self._role), has_weights=False)
        self.head = nn.Linear(self.encoder.width, spec.n_outputs)
        # A random head would send noise through the encoder in the first updates.
        nn.init.zeros_(self.head.weight)

    def forward(self, batch: Mapping[str, Tensor]) -> Any:
        return self.head(self.encoder(batch))

    def start_from(self, lr: float) -> list[dict[str, Any]]:
        """Load the pretrained weights, and return the optimizer's groups."""
        pretrained = Pooled(Collator(self._name, _files_of(self._name), self._role))
        self.encoder.load_state_dict(pretrained.state_dict())
        return [
            {"params": self.encoder.parameters()},
            {"params": self.head.parameters(), "lr": HEAD_RATE * lr},
        ]


def dataset_source(
    encoder: str, max_tokens: int, workers: int, preprocessing: Preprocessing
) -> DatasetSource:
    collators: list[Collator] = []

    def fit(rows: pd.DataFrame, spec: Spec) -> dict[str, Any]:
        files = _files_of(encoder)
        role, columns = _chosen(encoder, roles_of(files), preprocessing)
        # The short ones come first, so that a long text doesn't push a title past the cut.
        columns.sort(key=lambda name: rows[name].fillna("").str.len().sum())
        return {"role": role, "columns": columns, "files": _packed(Collator(encoder, files, role))}

    def make(rows: pd.DataFrame, spec: Spec) -> list[Any]:
        with _unpacked(spec) as folder:
            collators[:] = [Collator(encoder, folder, spec.fitted["role"], max_tokens)]
        cells = rows[spec.fitted["columns"]].fillna("").itertuples(index=False)
        if spec.fitted["role"] == "images":
            return [(path, None) for (path,) in cells]
        return [". ".join(filter(None, texts)) for texts in cells]

    return DatasetSource(encoder, make, fit, lambda items: collators[0](items), workers)


def _chosen(encoder: str, roles: list[Role], own: Preprocessing) -> tuple[Role, list[str]]:
    found = {role: columns for role in roles if (columns := list(getattr(own, role)))}
    if len(found) != 1 or len(found.get("images", [])) > 1:
        raise HeldoutError(
            f"Fine-tuning takes columns of text, or one column of images. {quoted(encoder)} is for "
            f"{' and '.join(roles) or 'neither'}, and the model has "
            f"{some([*own.text, *own.images]) or 'no such column'}. Set its `features`, or choose "
            "another encoder."
        )
    return found.popitem()


def _files_of(encoder: str) -> Path:
    return encoder_in(Layout().folder, encoder).files


def _packed(collator: Collator) -> dict[str, str]:
    """Return the text of each file that the encoder needs, other than its weights."""
    texts, binary = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        collator.processor.save_pretrained(scratch)
        saved = sorted(filter(Path.is_file, Path(scratch).iterdir()))
        for path in (*saved, collator.folder / "config.json"):
            try:
                texts[path.name] = path.read_bytes().decode()
            except UnicodeDecodeError:
                binary.append(path.name)
    if binary and "tokenizer.json" not in texts:  # That one file is a whole tokenizer.
        raise HeldoutError(
            f"The tokenizer of {quoted(collator.name)} needs the binary file {some(binary)}, which "
            "a fine-tuned model can't store. Choose an encoder that has a tokenizer.json, or use "
            "this one frozen, under a model's `text`."
        )
    return texts


@contextmanager
def _unpacked(spec: Spec) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in spec.fitted["files"].items():
            Path(scratch, Path(name).name).write_bytes(text.encode())
        yield Path(scratch)
