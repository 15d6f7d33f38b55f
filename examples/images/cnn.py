"""A small convolutional network on image files, in plain torch."""

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.utils.data import Dataset


def load(path):
    with Image.open(path) as image:
        return torch.tensor(np.array(image.convert("L")), dtype=torch.float32)[None]


def fit_dataset(rows, spec):
    """Sees training rows only. What it returns is stored, and comes back as `spec.fitted`."""
    pixels = torch.stack([load(path) for path in rows["file"]])
    return {"mean": pixels.mean().item(), "sd": pixels.std().item()}


class Images(Dataset):
    def __init__(self, rows, spec):
        self.paths, self.spec = rows["file"].tolist(), spec

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, row):
        image = (load(self.paths[row]) - self.spec.fitted["mean"]) / self.spec.fitted["sd"]
        return image + 0.1 * torch.randn_like(image) if self.spec.training else image


def build(spec, channels):
    return nn.Sequential(
        nn.Conv2d(1, channels, 3, padding=1),
        nn.BatchNorm2d(channels),
        nn.ReLU(),
        nn.Conv2d(channels, 2 * channels, 3, padding=1),
        nn.ReLU(),
        nn.AdaptiveMaxPool2d(4),
        nn.Flatten(),
        nn.Linear(2 * channels * 16, spec.n_outputs),
    )
