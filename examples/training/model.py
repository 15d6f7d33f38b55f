"""A network with its own training: mixup, an auxiliary loss, and a rate that changes each batch."""

import torch
from torch import nn
from torch.nn import functional


class WithDecoder(nn.Module):
    def __init__(self, features, classes, width):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(features, width), nn.GELU())
        self.head, self.decoder = nn.Linear(width, classes), nn.Linear(width, features)

    def forward(self, inputs):
        hidden = self.body(inputs)
        return self.head(hidden), self.decoder(hidden)  # heldout predicts with the first.


def build(spec, width):
    return WithDecoder(spec.n_features, spec.n_outputs, width)


def training_step(model, batch):
    inputs, classes = batch
    share = torch.distributions.Beta(0.4, 0.4).sample().item()
    others = torch.randperm(len(inputs), device=inputs.device)
    mixed = share * inputs + (1 - share) * inputs[others]
    logits, rebuilt = model(mixed)
    own, other = (functional.cross_entropy(logits, its) for its in (classes, classes[others]))
    return share * own + (1 - share) * other + 0.1 * functional.mse_loss(rebuilt, mixed)


def build_scheduler(optimizer, train):
    return torch.optim.lr_scheduler.OneCycleLR(optimizer, train.lr, train.total_steps), "step"
