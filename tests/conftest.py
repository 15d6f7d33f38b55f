import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that docs/development.md lists."""
    if not os.environ.get("HELDOUT_DATA"):
        pytest.skip("HELDOUT_DATA is not set")
    return Path(os.environ["HELDOUT_DATA"]).resolve()


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs an NVIDIA GPU")
