"""What every script does around its work: the log, the provenance, the receipt and errors."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from heldout.errors import HeldoutError
from heldout.files import sha256
from heldout.provenance import Provenance, trace
from heldout.workflow.receipts import Receipt, Recipe

_STOPPED = "Stopped: "


class Job:
    """A rule's inputs, outputs and settings, from the `snakemake` object of its script."""

    def __init__(self, snakemake: Any) -> None:
        self._recipe = Recipe.model_validate_json(snakemake.params.recipe)
        self._inputs = {name: _as_list(files) for name, files in snakemake.input.items()}
        self._outputs = {name: Path(file) for name, file in snakemake.output.items()}
        self._read: dict[str, str] = {}
        self.settings = self._recipe.settings
        self.wildcards = self._recipe.wildcards
        self.partition = self.wildcards.get("partition", "test")
        """The rows to work on. Those of an external set are all test rows."""
        self.threads: int = snakemake.threads
        for name in map(str, snakemake.input):
            self.also_reads(Path(name))

    def input(self, name: str) -> Path:
        (path,) = self.inputs(name)
        return path

    def inputs(self, name: str) -> list[Path]:
        return [Path(file) for file in self._inputs.get(name, [])]

    def output(self, name: str) -> Path:
        return self._outputs[name]

    def also_reads(self, path: Path) -> None:
        """Record an input that Snakemake doesn't know of."""
        self._read[str(path)] = sha256(path)

    @property
    def provenance(self) -> Provenance:
        return trace(self.settings, dict(self._read))

    def write_receipt(self) -> None:
        results = [path for name, path in self._outputs.items() if name != "receipt"]
        written = {str(path): sha256(path) for path in results}
        receipt = Receipt(
            recipe=self._recipe, inputs=self._inputs, read=self._read, written=written
        )
        receipt.save(self.output("receipt"))


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Run a script's work. Bad input ends it with a message in the log, for `why_stopped`."""
    logging.basicConfig(
        filename=snakemake.log[0], encoding="utf-8", level=logging.INFO, format="%(message)s"
    )
    logging.captureWarnings(True)
    try:
        job = Job(snakemake)
        yield job
        job.write_receipt()
    except (HeldoutError, OSError) as error:
        logging.error("%s%s", _STOPPED, error)
        sys.exit(1)
    except Exception:
        logging.exception("The job failed.")
        raise


def why_stopped(log: Path) -> str | None:
    text = "\n" + log.read_text(encoding="utf-8") if log.exists() else ""
    return text.partition("\n" + _STOPPED)[2].strip() or None


def _as_list(files: Any) -> list[str]:
    return [str(files)] if isinstance(files, str) else [str(file) for file in files]
