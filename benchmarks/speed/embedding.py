"""The work of the rule `embed`, against the loop that a user of transformers would write."""

import shutil
import tarfile
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from benchmarks.speed.timing import Bench, require_agreement
from heldout.config.models import IMAGE_ENCODER
from heldout.encoders import fetch
from heldout.encoders.embedding import Embedder
from heldout.storage.files import sha256
from heldout.storage.layout import encoder_in

TEXT_ENCODER, BATCH = "sentence-transformers/all-MiniLM-L6-v2", 32


def embed(bench: Bench) -> None:
    texts = pd.read_csv(bench.data / "reviews.csv.gz")["review"][: bench.size(256, 4)].tolist()
    with tarfile.open(bench.data / "ants_bees.tar") as archive:
        archive.extractall(bench.folder, filter="data")
    paths = sorted(bench.folder.glob("ants_bees/train/*/*.jpg"))[: bench.size(64, 2)]
    images = [[*map(sha256, paths)], [*map(str, paths)]]
    for name, plain, items, columns in (
        (TEXT_ENCODER, _plain_texts, texts, [texts, None]),
        (IMAGE_ENCODER, _plain_images, paths, images),
    ):
        folder = encoder_in(bench.folder, name)
        fetch(name, folder.files, folder.record)
        cells = [its and pa.chunked_array([its]) for its in columns]
        rivals = {
            "heldout": partial(_from_nothing, name, bench.folder, cells),
            "a plain loop": partial(plain, folder.files, items),
        }
        answers = bench.race(f"Embedding {len(items)} items with {name}", rivals, rounds=5)
        ours, theirs = ({"embeddings": its} for its in answers.values())
        require_agreement(ours, theirs, 1e-3, "the plain loop")


def _from_nothing(name, folder, cells):
    shutil.rmtree(encoder_in(folder, name).cache, ignore_errors=True)
    return Embedder(name, folder, "cpu", 1, uses_cache=True).embeddings(*cells)


@torch.inference_mode()
def _plain_texts(files, texts):
    tokenizer, model = AutoTokenizer.from_pretrained(files), AutoModel.from_pretrained(files)
    vectors = []
    for start in range(0, len(texts), BATCH):
        own = texts[start : start + BATCH]
        batch = tokenizer(own, padding=True, truncation=True, return_tensors="pt")
        states, mask = model(**batch).last_hidden_state, batch["attention_mask"][..., None]
        vectors.append((states * mask).sum(dim=1) / mask.sum(dim=1))
    return np.concatenate(vectors)


@torch.inference_mode()
def _plain_images(files, paths):
    processor, model = AutoImageProcessor.from_pretrained(files), AutoModel.from_pretrained(files)
    vectors = []
    for start in range(0, len(paths), BATCH):
        images = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
        states = model(**processor(images, return_tensors="pt")).last_hidden_state
        vectors.append(torch.cat([states[:, 0], states[:, 1:].mean(dim=1)], dim=1))
    return np.concatenate(vectors)
