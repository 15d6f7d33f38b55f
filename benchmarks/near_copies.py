"""How many near copies are found, how many other rows are tied, and how long it takes.

python -m benchmarks.near_copies images|texts|speed $HELDOUT_DATA [--tuning]

The thresholds were fixed on the cases of --tuning. The others only confirm them.
"""

import argparse
import resource
import tarfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from sklearn.datasets import load_digits

from benchmarks import alike

MISSED = {
    "2% cropped": lambda image: ImageOps.crop(image, round(0.01 * min(image.size))),
    "10% cropped": lambda image: ImageOps.crop(image, round(0.05 * min(image.size))),
    "turned 5°": lambda image: image.rotate(5),
}


def ties(codes):
    sizes = np.bincount(codes)
    return [f"{len(codes):,}", f"{(sizes[codes] > 1).sum():,}", str(sizes.max())]


def recall(codes, copied):
    """The copies follow the originals."""
    return f"{np.mean(codes[copied] == codes[-len(copied) :]):.0%}"


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def images(data, random, is_tuning):
    with tarfile.open(data / "ants_bees.tar") as archive:
        files = [its for its in archive if its.isfile() and its.name.endswith(".jpg")]
        photos = [Image.open(archive.extractfile(its)).convert("RGB") for its in files]
    digits = (load_digits().images * 15).astype(np.uint8)
    digits = [alike.resized(Image.fromarray(its), 8).convert("RGB") for its in digits]
    count, half = (500, 0) if is_tuning else (1000, 1)
    collections = {
        "Photographs": photos,
        "The same at 32 pixels": [photo.resize((32, 32)) for photo in photos],
        **{
            f"Phantoms that vary by {by:.1%}": [alike.phantom(random, by) for _ in range(count)]
            for by in ((0.03, 0.01) if is_tuning else (0.04, 0.015))
        },
        "Handwritten digits": digits[half::2],
        "Nearly blank fields": [alike.nearly_blank(random) for _ in range(count)],
    }
    edits = alike.EDITS | MISSED
    show("Images", "Rows", "Tied", "Largest set", *edits)
    for name, originals in collections.items():
        kept, copied = list(map(alike.stored, originals)), np.arange(half, 398, 2)[:: 2 - half]
        copies = ([alike.stored(edit(originals[at])) for at in copied] for edit in edits.values())
        found = [recall(alike.codes_for(images=[kept + its]), copied) for its in copies]
        show(name, *ties(alike.codes_for(images=[kept])), *found)


def reviews_in(data):
    table = pd.read_csv(data / "reviews.csv.gz")
    return table.review[table.partition == "train"].dropna().tolist()


def texts(data, random, is_tuning):
    count, slots, choices = (300, 6, 8) if is_tuning else (1500, 7, 6)
    few = 100 if is_tuning else 120
    collections = {
        "Reviews": reviews_in(data)[not is_tuning :: 2],
        "Reports of one template": alike.reports(random, count, slots, choices),
        "A few such reports": alike.reports(random, few, slots, 2 * choices),
        "Reports with 20 words of their own": [
            f"{report} {alike.prose(random, 20)}" for report in alike.reports(random, count, slots)
        ],
    }
    edits = {"other case and spacing": lambda text: text.upper().replace(" ", " , ")}
    for changes in (1, 3, 5):
        edits[f"{changes} changed"] = lambda text, n=changes: alike.reworded(text, random, n)
    show("Texts", "Rows", "Tied", "Largest set", *edits)
    for name, originals in collections.items():
        copied = np.flatnonzero([len(text.split()) >= 20 for text in originals])[::3]
        copies = ([edit(originals[at]) for at in copied] for edit in edits.values())
        found = [recall(alike.codes_for(text=[originals + its]), copied) for its in copies]
        show(name, *ties(alike.codes_for(text=[originals])), *found)


def speed(data, random, is_tuning):
    count = 10_000 if is_tuning else 100_000
    copied = np.arange(count // 100)

    def flipped(bits, share):
        return bits ^ (random.random(bits.shape, np.float32) < share)

    def hashes(spread, change):
        bits = flipped(np.tile(random.random(64 + 1024) < 0.5, (count - len(copied), 1)), spread)
        rows = np.packbits(np.vstack([bits, flipped(bits[copied], change)]), axis=1)
        texts = (f"{row[:8].tobytes().hex()} {row[8:].tobytes().hex()}" for row in rows)
        return {"images": [[(random.bytes(32).hex(), text) for text in texts]]}

    def with_copies(originals):
        copies = [alike.reworded(originals[at], random, 3) for at in copied]
        return {"text": [originals[: count - len(copied)] + copies]}

    following, words = defaultdict(list), " ".join(reviews_in(data)).split()
    for word, after in zip(words, np.roll(words, -1).tolist(), strict=True):
        following[word].append(after)

    def review():
        chain = ["I"]
        for draw in random.random(59).tolist():
            chain.append(following[chain[-1]][int(draw * len(following[chain[-1]]))])
        return " ".join(chain)

    reviews = [review() for _ in range(count)]
    cases = {
        "Hashes that are unrelated": lambda: hashes(0.5, 0.06),
        "Hashes that are all alike": lambda: hashes(0.1, 0.02),
        "Hashes that are all the same": lambda: hashes(0, 0),
        "Texts of 60 words, from a Markov chain of reviews": lambda: with_copies(reviews),
        "The same, but half are one text": lambda: with_copies(
            reviews[: count // 2] + reviews[-1:] * (count // 2)
        ),
        "Reports of one template": lambda: with_copies(alike.reports(random, count)),
    }
    show("Case", "Rows", "Tied", "Largest set", "Copies found", "CPU seconds")
    for name, make in cases.items():
        columns, start = make(), time.process_time()
        codes = alike.codes_for(**columns)
        show(name, *ties(codes), recall(codes, copied), f"{time.process_time() - start:.0f}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["images", "texts", "speed"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    given = parser.parse_args()
    measure = {"images": images, "texts": texts, "speed": speed}[given.what]
    measure(given.data, np.random.default_rng(int(not given.tuning)), given.tuning)
