"""What every script does around its work: the log, the provenance, the receipt and errors."""

import atexit
import gc
import json
import logging
import os
import shutil
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, TypeVar

from heldout.config.stages import Settings
from heldout.errors import HeldoutError, is_from_user_code
from heldout.models.learner import FitContext, Track
from heldout.storage.files import UNSETTLED, digest, replacing, sha256, statuses
from heldout.storage.image_files import names_digest
from heldout.storage.layout import Layout, MemberFolder, split_name
from heldout.storage.records import Provenance, trace, versions
from heldout.study.ledger import UsersFiles, load_opening
from heldout.study.receipts import (
    Receipt,
    Recipe,
    Trail,
    is_result,
    results_among,
    stamp_of,
    warnings_in,
)
from heldout.user_code import loaded_files, loaded_libraries
from heldout.workflow.prefix import Prefix, named_files
from heldout.workflow.processes import end_with_parent, peak_megabytes

_STOPPED = "Stopped: "
_TICK = 2
"""Seconds. Two edits this close may leave one ctime."""
S = TypeVar("S", bound=Settings)


class Job:
    """A rule's inputs, outputs and settings, from the `snakemake` object of its script."""

    def __init__(self, snakemake: Any, data: str = "") -> None:
        """`data` names the inputs that may be folders of images."""
        self._recipe = Recipe.model_validate_json(snakemake.params.recipe)
        prefix = Prefix(json.loads(snakemake.params.recipe).get("prefix", ""))
        self._inputs = named_files(snakemake.input, prefix)
        self._outputs = named_files(snakemake.output, prefix)
        names = [prefix.name_of(str(path)) for path in snakemake.input]
        os.chdir(prefix.folder)  # From here on, a job can't tell whether it has a prefix.
        self.key = self._recipe.wildcards
        self.partition = self.key.partition or "test"
        """The rows to work on. Those of an external set are all test rows."""
        self.layout = Layout()
        self.threads: int = snakemake.threads
        self._started = time.time()
        self._listed = [str(path) for path in self.inputs(data) if path.is_dir()]
        self._dates = {name: _dates(Path(name)) for name in names if name not in self._listed}
        self._hashes = {name: sha256(Path(name)) for name in self._dates}
        self._hashes |= {name: names_digest(Path(name)) or UNSETTLED for name in self._listed}
        self._images: dict[str, str] = {}
        self._ledger: dict[str, str] = {}
        self._kept: list[str] = []

    def settings(self, kind: type[S]) -> S:
        return kind.model_validate(self._recipe.settings)

    def input(self, name: str) -> Path:
        (path,) = self.inputs(name)
        return path

    def inputs(self, name: str) -> list[Path]:
        return [Path(file) for file in self._inputs.get(name, [])]

    def output(self, name: str) -> Path:
        (path,) = self.outputs(name)
        return path

    def outputs(self, name: str) -> list[Path]:
        return [Path(file) for file in self._outputs.get(name, [])]

    @property
    def member(self) -> MemberFolder:
        return self.layout.split(self.key.split).member(str(self.key.model), self.key.seed)

    @property
    def run_name(self) -> Path:
        """What trackers and `on_epoch_end` call the member."""
        return Path(split_name(self.key.split), str(self.key.model), self.member.folder.name)

    def hashes(self, *names: str) -> dict[str, str]:
        return {str(path): self._hashes[str(path)] for name in names for path in self.inputs(name)}

    @property
    def read(self) -> dict[str, str]:
        """The SHA-256 of each input, and of each module of the user's, as the job has used it."""
        edited = [name for name, was in self._dates.items() if _dates(Path(name)) != was]
        return self._hashes | dict.fromkeys(edited, UNSETTLED) | loaded_files()

    def users_files(self, name: str) -> UsersFiles:
        """Return the named inputs, and the modules beyond them, as earlier jobs used them."""
        named = self.hashes(name)
        imported: dict[str, str] = {}
        for receipt in Trail(self.layout).upstream_of(self._hashes)[0]:
            named |= {file: was for file, was in receipt.read.items() if file in named}
            # What a metric imports decides nothing, unless the metric does.
            if named.keys() >= set(receipt.inputs.get("metric_files", ())):
                imported |= receipt.imported
        return UsersFiles(named, dict(sorted(imported.items())))

    def warnings_upstream(self) -> list[str]:
        """Return what the jobs behind this one's inputs warned of, once each, with their models."""
        return warnings_in(Trail(self.layout).upstream_of(self._hashes)[0])

    def require_the_opened_files(self) -> None:
        """Refuse test predictions from other code or files than those in the ledger."""
        for opening in self.inputs("opening"):
            load_opening(opening).require_same_files(self.read)

    def has_counted(self, look: str, history: str) -> None:
        """Make the job's result rest on what the ledger says of a look."""
        self._ledger[look] = history

    def has_opened(self, images: Mapping[str, str]) -> None:
        """Make the job run again if the SHA-256 of one of these files changes."""
        self._images |= images

    def has_kept(self, files: Iterable[Path]) -> None:
        """Make the job run again if a file changes that must outlast it, and so is no output."""
        self._kept += map(str, files)

    @property
    def provenance(self) -> Provenance:
        images = {"(images)": digest(self._images)} if self._images else {}
        return trace(self._recipe.settings, self.read | images, self._libraries)

    def provenance_without(self, name: str) -> Provenance:
        """Leave out an input that the job only waits for. The receipt still has it."""
        read = {file: was for file, was in self.read.items() if file not in self.hashes(name)}
        return trace(self._recipe.settings, read, self._libraries)

    def provenance_of(self, *sources: Path) -> Provenance:
        """For one of several outputs, which rests on only these inputs."""
        read = {name: self._hashes[name] for name in map(str, sources)}
        return trace(self._recipe.settings, read, self._libraries)

    @property
    def _libraries(self) -> set[str]:
        return {*self._recipe.libraries, *loaded_libraries()}

    def fit_context(self, checkpoint_seconds: float, track: Track) -> FitContext:
        fingerprint = digest([self._recipe.model_dump(), self.provenance])
        return FitContext(
            int(self.key.seed or 0),
            self.threads,
            self.member.progress,
            fingerprint,
            checkpoint_seconds,
            str(self.run_name),
            track,
        )

    def take_over_a_twin(self) -> bool:
        """For a model under a new name, copy the very same training if another name has had it."""
        own, read = self.output("receipt"), self.read
        folder = self.layout.receipts / "train" / split_name(self.key.split)
        receipts = [] if own.exists() else map(Receipt.load, sorted(folder.rglob(own.name)))
        for twin in filter(None, receipts):
            was = twin.recipe
            is_same = (was.settings, was.code) == (self._recipe.settings, self._recipe.code)
            if not (is_same and was.libraries == versions(was.libraries) and twin.holds_for(read)):
                continue
            start = self.layout.split(self.key.split).member(
                str(was.wildcards.model), self.key.seed
            )
            for name, digest_then in twin.written.items():
                with replacing(
                    self.member.folder / Path(name).relative_to(start.folder)
                ) as scratch:
                    if sha256(shutil.copyfile(name, scratch)) != digest_then:
                        return False  # Its own job is replacing it just now.
            self._hashes |= twin.read
            self._recipe = self._recipe.model_copy(update={"libraries": was.libraries})
            logger = logging.getLogger("heldout")
            logger.info("Copied the fits of %s, which had these settings.", was.wildcards.model)
            for warning in twin.warnings:
                logger.warning("%s", warning)
            return True
        return False

    def discard_progress(self) -> None:
        """Remove what a fit would resume from. Only its receipt makes that needless."""
        if self.outputs("weights"):
            shutil.rmtree(self.member.finished_fits, ignore_errors=True)
            for path in (self.member.progress, *self.member.folder.rglob(".*.part")):
                path.unlink(missing_ok=True)

    def write_receipt(self, warnings: list[str]) -> None:
        receipt = Receipt(
            recipe=self._recipe.model_copy(update={"libraries": versions(self._libraries)}),
            inputs=self._inputs,
            read=self.read,
            written={
                name: sha256(Path(name)) for name in [*results_among(self._outputs), *self._kept]
            },
            warnings=warnings,
            site_packages=sysconfig.get_path("purelib"),
            ledger=self._ledger,
            listed=self._listed,
            images={
                name: f"{was} {stamp_of(name, before=self._started - _TICK)}"
                for name, was in self._images.items()
            },
        )
        earlier = Receipt.load(self.output("receipt"))
        receipt.save(self.output("receipt"))
        # With other folds or models a job has other files, and its earlier ones would look current.
        for name, was in earlier.written.items() if earlier else ():
            path, is_left = Path(name), name not in receipt.written and is_result(name)
            if is_left and ".." not in path.parts and path.is_file() and sha256(path) == was:
                path.unlink()
                if not any(path.parent.iterdir()):
                    path.parent.rmdir()


@contextmanager
def running(snakemake: Any, data: str = "") -> Iterator[Job]:
    """Run a script's work. Bad input ends it with a message in the log, for `why_stopped`."""
    end_with_parent(os.getppid())
    atexit.register(gc.freeze)  # Sweeping torch's objects on the way out would take half a second.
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
            job = Job(snakemake, data)
            yield job
            job.write_receipt([record.getMessage() for record in warnings.buffer])
            job.discard_progress()
            peak = peak_megabytes()
            ours.info(
                "Done in %.1f s of CPU time, with a peak of %d MB.", time.process_time(), peak
            )
        except KeyboardInterrupt:
            ours.info("Interrupted.")
            sys.exit(1)
        except Exception as error:
            if isinstance(error, HeldoutError | OSError) and not is_from_user_code(error):
                logging.error("%s%s", _STOPPED, error)
                sys.exit(1)
            logging.exception("The job failed.")
            raise


def why_stopped(log: Path) -> str | None:
    text = "\n" + log.read_text(encoding="utf-8") if log.exists() else ""
    return text.partition("\n" + _STOPPED)[2].strip() or None


def _dates(path: Path) -> list[tuple[int, int]]:
    """Return what shows an edit, even one that was taken back, to a file of the user's."""
    return [] if is_result(str(path)) else [(s.st_size, s.st_mtime_ns) for s in statuses(path)]
