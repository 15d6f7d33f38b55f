import subprocess
import sys

import torch

from heldout.training.optimizers import AdamW


def test_adamw_takes_torchs_own_steps():
    def trained(kind):
        weights = torch.linspace(-1, 1, 50, requires_grad=True)
        optimizer = kind([weights], lr=0.1, weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, total_steps=21)
        for _ in range(20):
            optimizer.zero_grad()
            (weights.sin() - 0.3).square().sum().backward()
            optimizer.step()
            schedule.step()
        return weights

    assert torch.equal(trained(AdamW), trained(torch.optim.AdamW))


def test_adamw_does_not_import_the_compiler():
    code = """
import sys, torch
from heldout.training.optimizers import AdamW
optimizer = AdamW([weights := torch.ones(2, requires_grad=True)], fused=True)
optimizer.zero_grad(), weights.sum().backward(), optimizer.step(), optimizer.state_dict()
print("torch._dynamo" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
