"""A frozen encoder's embeddings, which a study computes once for each distinct text or image."""

import hashlib
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.core.arrays import Floats
from heldout.core.samples import SamplesFile, load_schema
from heldout.core.schema import file_column
from heldout.encoders import Pretrained
from heldout.phrases import counted
from heldout.reading import images
from heldout.storage.files import digest, replacing, sha256, write_json
from heldout.storage.layout import encoder_in
from heldout.storage.records import versions

if TYPE_CHECKING:
    from heldout.encoders.network import Role

log = logging.getLogger(__name__)
_BATCH = {"text": 32, "images": 16}
_SAVE_SECONDS = 60


class Embedder:
    """Looks each text or image up by its content, and computes only those that it doesn't find."""

    def __init__(
        self, name: str, results: Path, device: str, threads: int, uses_cache: bool
    ) -> None:
        self._name, self._folder = name, encoder_in(results, name)
        self._device, self._threads = device, threads
        self._uses_cache = uses_cache
        self._loaded: dict[Role, Any] = {}
        self.known: dict[str, Floats] = {}
        self.computed = 0

    def embeddings(self, cells: pa.ChunkedArray, paths: pa.ChunkedArray | None) -> Floats:
        """Return a row for each text or, with their `paths`, for each SHA-256 of an image."""
        if paths is None:
            items = cells.fill_null("").to_pylist()
            keys = [f"text {hashlib.sha256(text.encode()).hexdigest()}" for text in items]
        else:
            keys = cells.fill_null("blank").to_pylist()
            items = list(zip(paths.to_pylist(), keys, strict=True))
        if self._uses_cache:
            self._look_up({*keys} - self.known.keys())
        if absent := {
            key: its for key, its in zip(keys, items, strict=True) if key not in self.known
        }:
            self._compute("text" if paths is None else "images", absent)
        return np.array([self.known[key] for key in keys])

    @cached_property
    def cache(self) -> Path:
        """Another encoder, or other code, has a folder of its own."""
        code = [
            sha256(Path(its)) for its in (Path(__file__).with_name("network.py"), images.__file__)
        ]
        libraries = versions(["PIL", "tokenizers", "torch", "transformers"])
        key = digest([Pretrained.load(self._folder.record).sha256, code, libraries])
        return self._folder.cache / key[:16]

    def _look_up(self, keys: set[str]) -> None:
        for path in sorted(self.cache.glob("*.parquet")) if keys else []:
            with suppress(OSError, pa.ArrowInvalid):  # What a damaged part held is computed again.
                wanted = [("key", "in", list(keys))]
                part = pq.read_table(path, filters=wanted, page_checksum_verification=True)
                vectors = part["embedding"].to_numpy(zero_copy_only=False)
                self.known.update(zip(part["key"].to_pylist(), vectors, strict=True))

    def _compute(self, role: "Role", items: Mapping[str, Any]) -> None:
        unsaved, saved_at = [], time.monotonic()
        for keys, vectors in self._batches(role, items):
            self.known.update(zip(keys, vectors, strict=True))
            unsaved += keys
            if time.monotonic() - saved_at > _SAVE_SECONDS:  # So that a kill loses little.
                self._save(unsaved)
                unsaved, saved_at = [], time.monotonic()
        self._save(unsaved)
        self.computed += len(items)

    def _save(self, keys: list[str]) -> None:
        if keys and self._uses_cache:
            part = pa.table({"key": keys, "embedding": [self.known[key] for key in keys]})
            with replacing(self.cache / f"{digest(keys)[:16]}.parquet") as scratch:
                pq.write_table(part, scratch, write_page_checksum=True)

    def _batches(
        self, role: "Role", items: Mapping[str, Any]
    ) -> Iterator[tuple[list[str], Floats]]:
        # Jobs that find all of their embeddings never pay for these.
        from torch.utils.data import DataLoader

        from heldout.encoders.network import Collator, Pooled
        from heldout.training import evaluating
        from heldout.training.devices import set_up_device

        device, files = set_up_device(self._device, self._threads), self._folder.files
        if role not in self._loaded:
            collator = Collator(self._name, files, role)
            self._loaded[role] = collator, Pooled(collator).to(device)
        collator, network = self._loaded[role]
        # Texts of one length need little padding.
        keys = sorted(items, key=lambda key: (len(items[key]), key))
        loader: Any = DataLoader(
            [items[key] for key in keys],  # type: ignore[arg-type]
            _BATCH[role],
            collate_fn=collator,
            # Decoding keeps a GPU waiting. A spawned worker would run the job's script again.
            num_workers=(workers := self._threads * (device.type == "cuda")),
            multiprocessing_context="fork" if workers else None,
        )
        for start, batch in zip(range(0, len(keys), _BATCH[role]), loader, strict=True):
            with evaluating(network):
                vectors = network({name: its.to(device) for name, its in batch.items()})
            yield keys[start : start + _BATCH[role]], vectors.numpy(force=True)


def embed_samples(embedder: Embedder, path: Path, roles: list[str], done: Path) -> None:
    """Fill the cache. `done` says nothing of the rows, so other test rows retrain nothing."""
    schema, stored = load_schema(path), SamplesFile(path)
    for name in (name for role in roles for name in getattr(schema, role)):
        paths = [file_column(name)] if name in schema.images else []
        table, before = stored.load([name, *paths]).table, embedder.computed
        embedder.embeddings(table[name], table[paths[0]] if paths else None)
        embedder.known.clear()
        new = counted(embedder.computed - before, "image" if paths else "text")
        log.info("Embedded %s of %s. Any others were copies, or in the cache.", new, name)
    write_json(done, {"cache": embedder.cache.name})
