"""What every script does around its work: the log, the provenance, the receipt and errors."""

import gc
import logging
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from heldout.errors import HeldoutError, is_from_user_code
from heldout.files import digest, sha256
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
        self._wildcards = self._recipe.wildcards
        self.partition = self._wildcards.get("partition", "test")
        """The rows to work on. Those of an external set are all test rows."""
        self.external = self._wildcards.get("name")
        self.threads: int = snakemake.threads
        self.also_reads(*(Path(str(name)) for name in snakemake.input))

    @property
    def split(self) -> int:
        return int(self._wildcards["split"])

    @property
    def model(self) -> str:
        return self._wildcards["model"]

    @property
    def seed(self) -> int:
        return int(self._wildcards["seed"])

    def input(self, name: str) -> Path:
        (path,) = self.inputs(name)
        return path

    def inputs(self, name: str) -> list[Path]:
        return [Path(file) for file in self._inputs.get(name, [])]

    def output(self, name: str) -> Path:
        return self._outputs[name]

    def hashes(self, *names: str) -> dict[str, str]:
        return {str(path): self._read[str(path)] for name in names for path in self.inputs(name)}

    def also_reads(self, *paths: Path) -> None:
        """Record inputs that Snakemake doesn't know of."""
        self._read |= {str(path): sha256(path) for path in paths if str(path) not in self._read}

    @property
    def provenance(self) -> Provenance:
        return trace(self.settings, dict(self._read), self._recipe.libraries)

    @property
    def fingerprint(self) -> str:
        """A digest of the job's settings, code, libraries and inputs."""
        return digest([self._recipe.model_dump(), self.provenance])

    def write_receipt(self, warnings: list[str]) -> None:
        results = [path for name, path in self._outputs.items() if name != "receipt"]
        written = {str(path): sha256(path) for path in results}
        receipt = Receipt(
            recipe=self._recipe,
            inputs=self._inputs,
            read=self._read,
            written=written,
            warnings=warnings,
        )
        receipt.save(self.output("receipt"))


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Run a script's work. Bad input ends it with a message in the log, for `why_stopped`."""
    # What users' code and other libraries print goes to the log too.
    with (
        Path(snakemake.log[0]).open("a", buffering=1, encoding="utf-8") as log,
        redirect_stdout(log),
    ):
        logging.basicConfig(stream=log, level=logging.WARNING, format="%(message)s")
        logging.captureWarnings(True)
        ours, warnings = logging.getLogger("heldout"), BufferingHandler(sys.maxsize)
        ours.setLevel(logging.INFO)
        warnings.setLevel(logging.WARNING)
        ours.addHandler(warnings)
        try:
            job = Job(snakemake)
            yield job
            job.write_receipt([record.getMessage() for record in warnings.buffer])
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
            ours.info(
                "Done in %.1f s of CPU time, with a peak of %d MB.", time.process_time(), peak
            )
        except Exception as error:
            if isinstance(error, HeldoutError | OSError) and not is_from_user_code(error):
                logging.error("%s%s", _STOPPED, error)
                sys.exit(1)
            logging.exception("The job failed.")
            raise
    gc.freeze()  # Sweeping torch's objects on the way out would take half a second.


def why_stopped(log: Path) -> str | None:
    text = "\n" + log.read_text(encoding="utf-8") if log.exists() else ""
    return text.partition("\n" + _STOPPED)[2].strip() or None


def _as_list(files: Any) -> list[str]:
    return [str(files)] if isinstance(files, str) else [str(file) for file in files]
