"""Images and texts that are copies of each other, or merely alike."""

import hashlib
import io
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from heldout.core.samples import NEAR_COPIES
from heldout.core.schema import hash_column
from heldout.reading.near_copies import image_hash, with_near_copies

# Shepp and Logan's head: a grey level, the centre, and the half axes.
_HEAD = [
    (230, 0, 0, 0.69, 0.92),
    (70, 0, 0.02, 0.66, 0.87),
    (20, 0.22, 0, 0.11, 0.31),
    (20, -0.22, 0, 0.16, 0.41),
    (110, 0, -0.35, 0.21, 0.25),
    (110, 0, -0.1, 0.05, 0.05),
    (110, -0.08, 0.6, 0.05, 0.03),
    (110, 0.06, 0.6, 0.03, 0.05),
]


def recompressed(image, quality):
    image.save(stored := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(stored)


def resized(image, factor):
    return image.resize([round(side * factor) for side in image.size], Image.Resampling.BILINEAR)


def brightened(image, factor):
    return ImageEnhance.Brightness(image).enhance(factor)


EDITS = {
    "halved": lambda image: resized(image, 0.5),
    "JPEG at 30": lambda image: recompressed(image, 30),
    "30% brighter": lambda image: brightened(image, 1.3),
    "all three, milder": lambda image: recompressed(brightened(resized(image, 0.7), 1.15), 60),
    "mirrored": ImageOps.mirror,
}


def scene(random, side=96):
    """Return smooth noise, which differs from the next as photographs do."""
    coarse = Image.fromarray(random.integers(0, 200, (12, 12, 3), np.uint8))
    return coarse.resize((side, side), Image.Resampling.BICUBIC)


def phantom(random, variation=0.03, side=128):
    """Return a scan of a head. Each part's place and size varies by a share of the half width."""
    draw = ImageDraw.Draw(image := Image.new("L", (2 * side, 2 * side)))
    skull = random.normal(0, variation, 4)
    for part, (grey, *shape) in enumerate(_HEAD):
        x, y, *axes = shape + (skull if part < 2 else random.normal(0, variation, 4))
        a, b = np.abs(axes)
        draw.ellipse([side * (1 + end) for end in (x - a, y - b, x + a, y + b)], grey)
    return _noisy(np.asarray(image.reduce(2)), random, 4)


def nearly_blank(random, side=128):
    """Return an empty field with a vignette, and up to two specks."""
    across = np.linspace(-1, 1, side) ** 2
    field = 200 - 15 * (across + across[:, None])
    for x, y in random.integers(0, side - 3, (random.integers(3), 2)):
        field[x : x + 3, y : y + 3] -= 60
    return _noisy(field, random, 1)


def _noisy(pixels, random, sd):
    noisy = pixels + random.normal(0, sd, pixels.shape)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).convert("RGB")


def prose(random, words=40, letters="abcdefghijklmnopqrstuvwxyz", space=" ", longest=8):
    picked = (random.choice(list(letters), random.integers(2, longest)) for _ in range(words))
    return space.join(map("".join, picked))


def reworded(text, random, changes):
    words = text.split()
    for at in random.choice(len(words), changes, replace=False):
        words[at] = prose(random, 1)
    return " ".join(words)


def reports(random, count, slots=6, choices=8):
    """Return reports of one template, each with a stock sentence in every slot, and two numbers."""
    sentences = [[prose(random, 8) for _ in range(choices)] for _ in range(slots)]
    start = "Computed tomography of the chest, without contrast, in a patient aged"
    return [
        f"{start} {random.integers(20, 90)}. The largest nodule measures {random.integers(30)} mm. "
        + ". ".join(its[random.integers(choices)] for its in sentences)
        for _ in range(count)
    ]


def stored(image):
    """Return what reading keeps of an image: a digest, and its perceptual hash."""
    return hashlib.sha256(image.tobytes()).hexdigest(), image_hash(image)


def codes_for(*, images=(), text=()):
    """Return `NEAR_COPIES`, given columns of `stored` images and columns of texts."""
    columns = {f"text {at}": its for at, its in enumerate(text)}
    schema = SimpleNamespace(text=[*columns], images=[f"image {at}" for at in range(len(images))])
    for name, its in zip(schema.images, images, strict=True):
        columns[name], columns[hash_column(name)] = zip(*its, strict=True)
    table = pa.table({name: pa.array(its, pa.string()) for name, its in columns.items()})
    return np.asarray(with_near_copies(table, schema)[NEAR_COPIES])
