"""Where a job computes. This is decided where the job runs, not where it was submitted."""

import torch

from heldout.errors import HeldoutError


def set_up_device(wanted: str, threads: int) -> torch.device:
    torch.set_num_threads(threads)
    # Adam's averages for unused weights decay into denormals, which are many times slower.
    torch.set_flush_denormal(True)
    if wanted != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if wanted == "cuda":
        cause = "it sees no GPU" if torch.version.cuda else f"torch {torch.__version__} has no CUDA"
        raise HeldoutError(
            f"train.device is cuda, but where the job runs, {cause}. Set train.device to auto "
            "or cpu, or run on a machine with an NVIDIA GPU and a CUDA build of torch."
        )
    return torch.device("cpu")
