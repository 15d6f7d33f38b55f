"""What each tracker needs to have installed."""

from collections.abc import Iterable
from importlib.util import find_spec

from heldout.errors import HeldoutError

_MODULES = {"tensorboard": ["tensorboard"], "mlflow": ["mlflow", "sqlalchemy", "alembic"]}


def require_extras(trackers: Iterable[str]) -> None:
    for tracker in trackers:
        for module in _MODULES[tracker]:
            # A plain folder of that name would be found too, but has no origin.
            if not ((found := find_spec(module)) and found.origin):
                raise HeldoutError(
                    f"train.log has {tracker}, and {module} is not installed. Install heldout "
                    f"with its extra, heldout[{tracker}], or take {tracker} out of train.log."
                )
