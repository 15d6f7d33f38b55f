"""Tiny encoders with random weights, and texts and images that they can tell apart."""

import numpy as np
from PIL import Image

from tests.support.studies import patients

GOOD, BAD = ["fine", "better", "calm"], ["worse", "fever", "pain"]
FILLERS = [f"{first}{second}" for first in "bcdfghk" for second in ("ab", "eno", "ir", "ust", "ol")]


def with_notes(rows=240, seed=0, prefix="p"):
    """Add a `note` of a dozen words, two of which follow the patient's `cost`."""
    table, random = patients(rows, seed, prefix), np.random.default_rng(seed)
    notes = [
        " ".join([*random.choice(FILLERS, 10), *random.choice(BAD if cost > 1030 else GOOD, 2)])
        for cost in table["cost"]
    ]
    return table.assign(note=notes)


def write_scans(folder, count, start=0):
    """Write noisy images in a folder per class. Those of one class are redder."""
    for number in range(start, start + count):
        label, random = ("pale", "red")[number % 2], np.random.default_rng(number)
        coarse = random.integers(0, 180, (6, 6, 3)) + np.array([70 * (number % 2), 0, 0])
        (folder / label).mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(coarse.astype(np.uint8)).resize((40 + number % 5, 40))
        image.save(folder / label / f"{number}.png")


def save_text_encoder(folder, seed=0):
    import torch
    import transformers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *GOOD, *BAD, *FILLERS]
    vocabulary = {word: at for at, word in enumerate(words)}
    transformers.BertTokenizer(vocabulary, model_max_length=32).save_pretrained(folder)
    torch.manual_seed(seed)
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=32, **_SMALL)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def save_image_encoder(folder):
    import torch
    import transformers

    transformers.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(folder)
    torch.manual_seed(0)
    config = transformers.ViTConfig(image_size=16, patch_size=8, **_SMALL)
    transformers.ViTModel(config).save_pretrained(folder)
    return folder


_SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}
