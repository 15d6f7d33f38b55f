"""Where a study keeps each file, and the keys that tell its jobs apart. Nothing else spells them.

An argument that is left out stays a wildcard, so the rules use the same names as the library.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal, Self

from pydantic import ConfigDict, Field

from heldout.storage.files import digest
from heldout.storage.records import Record

_PACKAGE = Path(__file__).parents[1]
HOME = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").exists() else _PACKAGE.parents[1]
"""The folder of heldout's Snakefile, rules, scripts and profiles: in a wheel, or in a clone."""

EXTERNAL = "external/"
"""A set of rows is named "validation", "test" or "external/<name>"."""
ENCODERS = "encoders"
REFIT: Final = "refit"
SplitKey = int | Literal["refit"]
"""A split's number or, for the final fit on all rows, `REFIT`."""
NUMBERED_SPLIT = r"split-\d+"
SPLIT = f"{NUMBERED_SPLIT}|{REFIT}"
PARTITION = "validation|test"
EXTERNAL_SET = f"{EXTERNAL}[^/]+"
SET = f"{PARTITION}|{EXTERNAL_SET}"
SEALED_SET = f"test|{EXTERNAL_SET}"
TUNED_ON = f"(?:{SPLIT})/validation"
TESTED_ON = rf"split-\d+/test|{EXTERNAL}[^/]+"
SCORED = f"{TUNED_ON}|{TESTED_ON}"
OF_A_SPLIT = f"(?:(?:{SPLIT})/)?"
"""How a `model` wildcard starts, among the predictions for an external set."""


def split_name(split: object) -> str:
    """Return the name of a split's folder. Text, such as a wildcard, already is one."""
    return split if isinstance(split, str) else f"split-{split}"


@dataclass(frozen=True)
class _File:
    name: str

    def __get__(self, owner: "_Folder | Layout", kind: type) -> Path:
        return owner.folder / self.name


@dataclass(frozen=True)
class _Folder:
    folder: Path


class SplitFolder(_Folder):
    assignment = _File("assignment.parquet")
    audit = _File("audit.json")
    preprocessing = _File("preprocessing.json")
    selection = _File("selection.json")
    model = _File("model.json")
    training_rows = _File("prepared/rows.parquet")

    def grid(self, model: str = "{model}") -> Path:
        return self.folder / f"runs/{model}/grid.json"

    def member(self, model: str = "{model}", seed: object = "{seed}") -> "MemberFolder":
        return MemberFolder(self.folder / f"runs/{model}/seed-{seed}")


class MemberFolder(_Folder):
    """A member, or one of its fits."""

    progress = _File("resume.pt")
    preprocessing = _File("preprocessing.json")
    out_of_fold = _File("out_of_fold.parquet")
    finished_fits = _File("resume")

    @property
    def model(self) -> str:
        """The name of a member's model or candidate."""
        parts = self.folder.parts
        return "/".join(parts[parts.index("runs") + 1 : -1])

    def fit(self, name: str) -> "MemberFolder":
        """Return the folder of one of its fits. A blank name stands for the member's own."""
        return MemberFolder(self.folder / name)


def member_wildcards(file: Path) -> dict[str, str]:
    """Return the split, the model or candidate, and the seed of a file in a member's folder."""
    found = re.search(rf"/(?P<split>{SPLIT})/runs/(?P<model>.+)/seed-(?P<seed>\d+)/", str(file))
    assert found
    return found.groupdict()


class SetFolder(_Folder):
    """One set of rows, across all splits."""

    opening = _File("opening.json")
    looks = _File("looks.json")
    out_of_fold = _File("out_of_fold.parquet")
    metrics = _File("metrics.json")
    summary = _File("summary.json")
    table = _File("summary.csv")
    text = _File("summary.txt")
    latex = _File("summary.tex")
    sites = _File("sites.csv")
    errors = _File("errors.csv")
    disagreements = _File("disagreements.csv")
    page = _File("report.html")
    word = _File("report.docx")
    examples = _File("private-examples.html")
    characteristics = _File("characteristics.json")
    figures = _File("figures")
    importance = _File("importance.csv")
    explanation = _File("explanation.json")
    ranked_columns = _File("altered/ranked.json")
    # Only an external set has rows of its own.
    samples = _File("samples.parquet")
    assignment = _File("assignment.parquet")
    audit = _File("audit.json")

    def permuted(self, model: str = "{model}", seed: object = "{seed}") -> Path:
        return self.folder / f"altered/permuted/{model}/seed-{seed}.parquet"

    def varied(self, model: str = "{model}", seed: object = "{seed}") -> Path:
        return self.folder / f"altered/varied/{model}/seed-{seed}.parquet"


class EncoderFolder(_Folder):
    files = _File("files")
    record = _File("encoder.json")
    cache = _File("embeddings")

    def embedded(self, external: str | None = None) -> Path:
        """Return the file that says that the study's rows, or an external set's, are embedded."""
        return self.folder / (f"{EXTERNAL}{external}.json" if external else "embedded.json")


def encoder_key(name: str) -> str:
    """Return a folder's name for an encoder, whose own may be any path."""
    return f"{re.sub(r'[^A-Za-z0-9.-]+', '_', Path(name).name)[:60].strip('.')}-{digest(name)[:8]}"


def encoder_in(folder: Path, name: str) -> EncoderFolder:
    """Find an encoder in a study's results/, or in an export's fits/."""
    return EncoderFolder(folder / ENCODERS / encoder_key(name))


class ScoredFolder(_Folder):
    """What gets one score: a split's validation or test rows, or an external set."""

    ensemble = _File("ensemble.parquet")
    metrics = _File("metrics.json")

    def predictions(self, model: str = "{model}", seed: object = "{seed}") -> Path:
        return self.folder / f"predictions/{model}/seed-{seed}.parquet"


@dataclass(frozen=True)
class Layout:
    root: Path = Path()
    """The study's folder. Without it, paths are the names that rules and receipts use."""

    study = _File("study.json")
    samples = _File("samples.parquet")
    audit = _File("audit.json")
    left_out = _File("left_out.json")
    pooled_selection = _File("selection.json")
    pooled_model = _File("model.json")
    coefficients = _File("coefficients.csv")
    term_tests = _File("term_tests.csv")
    selected = _File("selected.csv")
    receipts = _File("receipts")
    config_source = _File("config-source.json")
    ledger_copy = _File("ledger-copy.jsonl")
    tries = _File("tries.json")
    try_ledger_copy = _File("try-ledger-copy.jsonl")
    superseded = _File("superseded")

    @property
    def folder(self) -> Path:
        return self.root / "results"

    @property
    def config(self) -> Path:
        return self.root / "config.yaml"

    @property
    def ledger(self) -> Path:
        return self.root / "test-ledger.jsonl"

    @property
    def try_ledger(self) -> Path:
        return self.root / "try-ledger.jsonl"

    def encoder(self, key: str = "{encoder}") -> EncoderFolder:
        return EncoderFolder(self.folder / ENCODERS / key)

    def kept_try(self, name: str) -> Path:
        return self.folder / f"tries/{name}.parquet"

    def outer_folds(self, model: str = "{model}", seed: object = "{seed}") -> Path:
        return self.folder / f"outer_folds/{model}/seed-{seed}.parquet"

    def scored_rows(self, digest: str) -> Path:
        return self.root / f".heldout/{digest}.parquet"

    @property
    def lock(self) -> Path:
        return self.root / ".snakemake/heldout.lock"

    @property
    def tensorboard(self) -> Path:
        return self.root / "tracking/tensorboard"

    @property
    def mlflow(self) -> Path:
        return self.root / "tracking/mlflow.db"

    def log(self, job: str) -> Path:
        return self.root / f"logs/{job}.log"

    def receipt(self, job: str) -> Path:
        return self.receipts / f"{job}.json"

    def split(self, split: object = "{split}") -> SplitFolder:
        return SplitFolder(self.folder / split_name(split))

    def set(self, name: str = "{set}") -> SetFolder:
        return SetFolder(self.folder / name)

    def external(self, name: str = "{name}") -> SetFolder:
        return self.set(EXTERNAL + name)

    def scored(self, rows: str = "{scored}", split: object = None) -> ScoredFolder:
        is_whole = split is None or rows.startswith(EXTERNAL)
        return ScoredFolder((self.folder if is_whole else self.split(split).folder) / rows)

    def predictions(self, rows: str, split: object, model: str, seed: object) -> Path:
        """An external set is predicted by the members of every split."""
        member = f"{split_name(split)}/{model}" if rows.startswith(EXTERNAL) else model
        return self.scored(rows, split).predictions(member, seed)


class JobKey(Record):
    model_config = ConfigDict(populate_by_name=True)

    split: SplitKey | None = None
    partition: str | None = None
    external: str | None = Field(None, validation_alias="name")
    model: str | None = None
    seed: int | None = None
    encoder: str | None = None

    @classmethod
    def of(cls, wildcards: Mapping[str, str]) -> Self:
        keys = dict(wildcards.items())
        rows = keys.pop("set", None) or keys.pop("scored", "")
        if rows.startswith(EXTERNAL):
            keys["name"] = rows.removeprefix(EXTERNAL)
            if match := re.fullmatch(f"({SPLIT})/(.+)", keys.get("model", "")):
                keys["split"], keys["model"] = match.groups()
        elif rows:
            split, _, keys["partition"] = rows.rpartition("/")
            keys |= {"split": split} if split else {}
        if "split" in keys:
            keys["split"] = keys["split"].removeprefix("split-")
        return cls.model_validate(keys)

    @property
    def set(self) -> str:
        return EXTERNAL + self.external if self.external else str(self.partition)

    @property
    def is_sealed(self) -> bool:
        """Whether its rows must be opened first."""
        return bool(self.external) or self.partition == "test"

    def rows_in_words(self) -> str:
        if self.external:
            return f"the external set {self.external}"
        if self.split is None:
            return f"the {self.partition} set"
        return f"{self.partition} rows of {split_name(self.split)}"
