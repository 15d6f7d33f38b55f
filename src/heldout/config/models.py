"""What the config asks of every kind of model. The kinds that train are in `heldout.models`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)

from heldout.config.base import Count, Many, Name, Section, Text, Whole
from heldout.config.data import Data
from heldout.config.search import Search, Space
from heldout.config.train import Train
from heldout.core.task import Task
from heldout.phrases import listed, only_if
from heldout.storage.records import Record

NGRAMS = "ngrams"
IMAGE_ENCODER = "facebook/dinov2-small"
HOW_IT_RUNS: Any = {"resources": True, "train": {"checkpoint_seconds", "log"}}


class Resources(Section):
    threads: Count | None = None
    """CPU threads."""
    mem_mb: Count | None = None
    """Memory in MB."""
    runtime: Count | None = None
    """The time limit in minutes."""
    gpu: Annotated[Whole, Field(ge=0, le=1)] | None = None
    """1 asks for a GPU, which `device: auto` then uses. Default: 1 with `device: cuda` or
    a `gpu_model`."""
    gpu_model: Text | None = None
    """Slurm's name for a kind of GPU."""
    slurm_partition: Text | None = None
    """Default: the profile's."""
    slurm_extra: str | None = None
    """Further flags for sbatch."""

    def given(self) -> dict[str, int | str]:
        return self.model_dump(exclude_none=True)


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(item) for key, item in value.items()}
    return [_with_text_keys(item) for item in value] if isinstance(value, list) else value


Params = Annotated[dict[str, JsonValue], BeforeValidator(_with_text_keys)]
GridValues = Annotated[
    dict[str, Annotated[list[JsonValue], Field(min_length=1)]], BeforeValidator(_with_text_keys)
]


class Model(Section):
    kind: str
    ensemble: bool = True
    """`false` keeps it out of every average. It is still scored, and in every table."""

    tasks: ClassVar[tuple[str, ...] | Literal["any"]]
    """The tasks that it supports. A config that pairs it with another is refused."""
    noun: ClassVar[str]
    """What a methods section calls it."""
    missing_numbers: ClassVar[str | None] = None
    """What becomes of them, unless it `uses_preprocessing`. It goes on from "they were"."""
    is_seeded: ClassVar[bool] = True
    """If not, it has one member, whatever `seeds` says."""

    @classmethod
    def supports(cls, task: str) -> bool:
        return cls.tasks == "any" or task in cls.tasks

    @property
    def learns(self) -> bool:
        """Whether anything in it may be fitted to the study's rows."""
        return True

    @property
    def is_a_benchmark(self) -> bool:
        """Whether it stays out of an ensemble of other models, unless `ensemble` is given."""
        return False

    @property
    def files(self) -> list[str]:
        """The user's files that decide what it learns."""
        return []

    @property
    def libraries(self) -> list[str]:
        """The libraries that its keys name."""
        return []

    @property
    def frozen(self) -> dict[str, str]:
        """Its frozen encoder for `text`, and that for `images`, if it has them."""
        return {}

    @property
    def encoders(self) -> list[str]:
        """Its pretrained encoders, frozen or not."""
        return list(self.frozen.values())

    def reads(self, role: str) -> bool:
        """Say whether it can learn from the study's `text`, or from its `images`."""
        return False

    @property
    def training(self) -> Train | None:
        """Its `train` settings, if it trains by epochs."""
        return None

    @property
    def missing_categories(self) -> str:
        """What becomes of them. It goes on from "they were"."""
        return "a level of their own"

    @property
    def has_class_weights(self) -> bool:
        return False

    @property
    def uses_preprocessing(self) -> bool:
        return False

    def family(self) -> str:
        """Say what it is, whichever candidate of its grid wins."""
        return self.noun

    def describe(self, task: Task) -> str:
        """Say what it is, with its settings."""
        return self.noun

    def describe_training(self, task: Task, own: Mapping[str, str]) -> str | None:
        """Go on from "We trained it". `own` names what the user's file supplied, as in its run."""
        return None

    def check_task(self, task: Task) -> None:
        """Raise ValueError if a key is not for this task, whose classes are not known yet."""

    def check_data(self, data: Data) -> None:
        """Raise ValueError if a key is for columns that the study lacks."""

    def with_defaults(self, study: Train) -> Self:
        """Fill in what it takes from the study's `train`."""
        return self

    def settings(self) -> dict[str, Any]:
        """Return it as plain values, without the keys that only say how its jobs are run."""
        return self.model_dump(mode="json", exclude=HOW_IT_RUNS)


class Columns(Record):
    """The study's features that one model learns from."""

    features: list[str] | None = None
    exclude: list[str] = []


class Trainable(Model):
    features: Annotated[Many[Text], Field(min_length=1)] | None = None
    """The only ones of the study's features that it learns from. Default: all."""
    exclude: Many[Text] = []
    """Features of the study that it doesn't learn from."""
    screen: Count | None = None
    """Keeps this many columns, which [each fit chooses](models.md#signatures) from its training
    rows."""
    text: Text | None = None
    """How it reads the columns in `data.text`: `ngrams`, or a
    [frozen encoder](text.md#frozen-encoders). Default: it doesn't."""
    images: Text | None = None
    """The frozen encoder through which it reads the columns in `data.images`."""
    grid: GridValues = {}
    """Values to try, such as `{train.lr: [0.001, 0.003]}`. Only the validation winner goes on."""
    search: Search | None = None
    """A number of [trials](models.md#grids-and-searches), or `{trials, space}`."""
    resources: Resources = Resources()
    """What its jobs ask for, in place of heldout's estimate: see below. A change reruns nothing."""
    conda: str | None = None
    """An environment's file or name for its jobs, under `--sdm conda`."""

    space: ClassVar[Space] = {}
    """What `search` draws from, unless it is given a space."""
    stops_early: ClassVar[bool] = False
    """Whether rows that it doesn't learn from decide how long it trains."""

    @field_validator("text", "images")
    @classmethod
    def _ngrams_however_spelled(cls, given: str | None, info: ValidationInfo) -> str | None:
        if given is None or not re.fullmatch(r"(?i)n[-_ ]?grams?", given):
            return given
        if info.field_name == "images":
            raise ValueError(f"ngrams are for text. Name an encoder, such as {IMAGE_ENCODER}")
        return NGRAMS

    @property
    def frozen(self) -> dict[str, str]:
        ways = {"text": self.text, "images": self.images}
        return {role: way for role, way in ways.items() if way and way != NGRAMS}

    def reads(self, role: str) -> bool:
        return bool(getattr(self, role))

    def check_data(self, data: Data) -> None:
        for role in ("text", "images"):
            if getattr(self, role) and not getattr(data, role):
                raise ValueError(f"it has `{role}`, and data.{role} lists no column. List them")

    @property
    def device(self) -> str:
        return self.training.device if self.training else "cpu"

    @property
    def columns(self) -> Columns:
        return Columns(features=self.features, exclude=self.exclude)

    @property
    def named_levels(self) -> list[tuple[str, str]]:
        """The columns and levels that its keys name. Preprocessing keeps them, however rare."""
        return []

    @property
    def uses_preprocessing(self) -> bool:
        return True


class ImportedPredictions(Model):
    """Another tool's prediction files, as a model with one member. Paths may hold `{split}`."""

    kind: Literal["predictions"]
    validation: str = ""
    """Its predictions for the validation rows. Only `split.method: none` does without them."""
    test: str
    """Its predictions for the test rows. This file is not needed before `final`."""
    external: dict[Name, str] = {}
    """Its predictions for each set in `data.external`."""
    id_column: Text | None = None
    """Default: `sample_id`."""
    value_column: Text | None = None
    """Default: [heldout's names](results.md#files). For several classes or targets, what the
    columns' names start with."""

    tasks = "any"
    noun = "predictions made by another tool, whose training heldout could not check"
    is_seeded = False

    @property
    def learns(self) -> bool:
        return False

    def file(self, partition: str, split: int | str, external: str | None = None) -> str:
        path: str = self.external[external] if external else getattr(self, partition)
        return path.replace("{split}", str(split))


class ColumnScore(Model):
    """A score that the table already holds. It is never averaged with other models."""

    kind: Literal["column"]
    column: Annotated[Many[Text], Field(min_length=1)]
    """Its column, which need not be a feature. With several targets, one, or one for each."""
    as_is: bool | None = None
    """Whether it is already a probability or, for regression, in the target's units. Otherwise a
    rising line is fitted on training rows. Default: yes, for regression or if all values lie from 0
    to 1 and some between. Under `split.method: none`, it always is."""
    percent: bool = False
    """Whether it is a risk in percent, from 0 to 100, to be taken as it is. Cells that have a %
    sign need only `as_is`."""
    reverse: bool = False
    """Whether higher values stand for a lower risk or a lower target."""
    ensemble: Literal[False] = False
    """It has no other value."""

    tasks = (
        "binary",
        "regression",
        "survival",
        "competing_risks",
    )  # One score can't rank several classes.
    noun = "an existing score"
    is_seeded = False

    @model_validator(mode="after")
    def _is_not_both(self) -> Self:
        if self.as_is and self.reverse:
            raise ValueError("as_is and reverse don't combine. Remove one")
        if self.percent and (self.reverse or self.as_is is False):
            raise ValueError("percent takes the risk as it is. Remove it, or as_is and reverse")
        return self

    @property
    def learns(self) -> bool:
        return not (self.as_is or self.percent)

    def check_task(self, task: Task) -> None:
        if self.percent and not task.predicts_probabilities:
            raise ValueError(f"percent is for risks, and the task is {task.kind}. Remove it")

    def describe(self, task: Task) -> str:
        columns = listed(f"“{name}”" for name in self.column) + only_if(self.reverse, ", reversed")
        mapped = {
            True: "taken as it is",
            False: f"turned into a prediction by {task.terms.regression} on the training rows",
            None: "taken as it is if it was a prediction, and otherwise turned into one by "
            f"{task.terms.regression} on the training rows",
        }
        as_is = False if self.reverse else self.percent or self.as_is
        return f"the existing score in {columns}, {mapped[as_is]}"
