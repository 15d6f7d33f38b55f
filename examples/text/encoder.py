"""Fine-tuning a pretrained text encoder, loaded by name. Needs `pip install transformers`."""

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer


def tokens(rows, spec):
    """A list is a Dataset too."""
    tokenizer = AutoTokenizer.from_pretrained(spec.params["name"])
    encoded = tokenizer(rows["summary"].fillna("").tolist(), truncation=True, max_length=48)
    return [torch.tensor(ids) for ids in encoded["input_ids"]]


def collate(items):
    return {
        "input_ids": pad_sequence(items, batch_first=True),
        "attention_mask": pad_sequence([torch.ones_like(ids) for ids in items], batch_first=True),
    }


class Classifier(nn.Module):
    def __init__(self, spec, name):
        super().__init__()
        self.encoder = AutoModel.from_pretrained(name)
        self.head = nn.Linear(self.encoder.config.hidden_size, spec.n_outputs)

    def forward(self, batch):
        states, mask = self.encoder(**batch).last_hidden_state, batch["attention_mask"][..., None]
        return self.head((states * mask).sum(dim=1) / mask.sum(dim=1))


def build_optimizer(model, train):
    """The new head learns faster than the pretrained layers."""
    groups = [
        {"params": model.encoder.parameters()},
        {"params": model.head.parameters(), "lr": 50 * train.lr},
    ]
    return torch.optim.AdamW(groups, lr=train.lr, weight_decay=train.weight_decay)
