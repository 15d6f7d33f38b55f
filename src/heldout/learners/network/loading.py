"""The rows that a network trains and validates on, from their stored files."""

from dataclasses import replace

from heldout.config.models import AnyNetwork, has_dataset
from heldout.data.prepared import Prepared, load_prepared
from heldout.data.preprocessing import Preprocessing
from heldout.splits.assignment import load_partition
from heldout.storage.files import NamedFiles


def load_rows(model: AnyNetwork, inputs: NamedFiles) -> tuple[Prepared, Prepared]:
    """Return the training rows and the validation rows."""
    return _load(model, inputs, "train"), _load(model, inputs, "validation")


def _load(model: AnyNetwork, inputs: NamedFiles, partition: str) -> Prepared:
    prepared = load_prepared(inputs(partition)[0])
    if not has_dataset(model):
        return prepared
    samples = load_partition(inputs("samples")[0], inputs("assignment")[0], partition)
    return replace(prepared, rows=Preprocessing.load(inputs("preprocessing")[0]).raw(samples.table))
