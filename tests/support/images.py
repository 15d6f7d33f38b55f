"""Small images that all differ, in folders and named by tables."""

import numpy as np
from PIL import Image


def picture(seed, size=(24, 16)):
    """Return smooth colours, which survive JPEG."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def write_images(folder, names, seed=0):
    for number, name in enumerate(names, seed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture(number).save(folder / name)
    return folder


def by_class(count, pattern="{label}/{number}.png"):
    return [pattern.format(label=its, number=n) for its in ("cat", "dog") for n in range(count)]
