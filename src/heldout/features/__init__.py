"""From typed columns to a model's inputs. All of it is fitted on training rows alone."""

from typing import NamedTuple


class Input(NamedTuple):
    """One of a model's inputs. Users' code gets it as a `heldout.models.InputColumn`."""

    column: str
    kind: str
    name: str | None = None
