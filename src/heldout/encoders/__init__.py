"""Pretrained encoders of text and images. Here: a study's own copy of one, and its record.

Jobs load that copy, so they need no network, and a later revision on the hub changes no result.
"""

import shutil
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.storage.files import read_json, sha256, write_json
from heldout.storage.records import Record

# No Python file is among them, so a repository's own code can't run.
_SETTINGS = ("*.json", "*.txt", "*.model")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


class Pretrained(Record):
    """encoder.json. It has no provenance, since its hash is part of a look."""

    name: str
    revision: str | None
    """The hub's commit. A folder has none."""
    sha256: str

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path))


def is_installed() -> bool:
    return find_spec("transformers") is not None


def require_the_extra() -> None:
    if not is_installed():
        raise HeldoutError(
            "Pretrained encoders need heldout's `encoders` extra. Install it with "
            '`pip install ".[encoders]"` in a clone of heldout, or with `pip install transformers`.'
        )


def fetch(name: str, files: Path, record: Path) -> None:
    """Copy an encoder from its folder. Without one, keep a sound copy, or else go to the hub."""
    require_the_extra()
    source, revision = Path(name), None
    if not source.is_dir():
        known = Pretrained.load(record) if record.exists() else None
        if known and files.is_dir() and sha256(files) == known.sha256:
            record.touch()  # Snakemake expects a job to write its outputs.
            return
        if known and not known.revision:  # On the hub, that name would be someone else's model.
            raise HeldoutError(
                f"The encoder's folder {quoted(name)} is gone, and the study's copy in {files} is "
                "missing or changed. Restore the folder, or name another encoder in the config."
            )
        source = _downloaded(name, known.revision if known else None)
        revision = source.name
    weights = next(filter(None, (_matching(source, [its]) for its in _WEIGHTS)), [])
    if not weights or not (source / "config.json").is_file():
        raise HeldoutError(
            f"The encoder {quoted(name)} lacks config.json or model.safetensors. Choose a model "
            "for the transformers library, or a folder that its save_pretrained wrote."
        )
    _replace(files, [*_matching(source, list(_SETTINGS)), *weights])
    write_json(record, Pretrained(name=name, revision=revision, sha256=sha256(files)).model_dump())


def _replace(folder: Path, files: list[Path]) -> None:
    """Make the folder hold just these files. It is untouched until all of them are copied."""
    scratch = folder.with_name(f".{folder.name}.part")
    shutil.rmtree(scratch, ignore_errors=True)
    (scratch / "new").mkdir(parents=True)
    for path in files:
        shutil.copyfile(path, scratch / "new" / path.name)
    if folder.exists():
        folder.rename(scratch / "old")
    (scratch / "new").rename(folder)
    shutil.rmtree(scratch)


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    return [path for path in folder.iterdir() if any(fnmatch(path.name, its) for its in patterns)]


def _downloaded(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, pinned = name.partition("@")
    for weights in _WEIGHTS:
        try:
            found = snapshot_download(
                repository,
                revision=revision or pinned or None,
                allow_patterns=[*_SETTINGS, weights],
                ignore_patterns="*/*",
            )
        except Exception as error:  # The client and its HTTP library share no kind of error.
            raise HeldoutError(
                f"The encoder {quoted(name)} is no folder here, and could not be downloaded "
                f"({str(error).strip().splitlines()[0].rstrip('.')}). Check its name. Without a "
                f"network, run `hf download {repository} --local-dir encoder` on a machine that "
                "has one, copy that folder here, and name the folder in the config."
            ) from None
        if _matching(Path(found), [weights]):
            break
    return Path(found)
