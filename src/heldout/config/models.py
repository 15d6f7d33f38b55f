"""What the config asks of every kind of model. The kinds that train are in `heldout.learners`."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue

from heldout.config.base import Name, Section, Text
from heldout.config.resources import Resources
from heldout.config.train import Train

HOW_IT_RUNS: Any = {"resources": True, "train": {"checkpoint_seconds"}}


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

    noun: ClassVar[str]
    """What a methods section calls it."""

    @property
    def files(self) -> list[str]:
        """The user's files that decide what it learns."""
        return []

    @property
    def libraries(self) -> list[str]:
        """The libraries that its keys name."""
        return []

    @property
    def training(self) -> Train | None:
        """Its `train` settings, if it trains by epochs."""
        return None

    @property
    def has_class_weights(self) -> bool:
        return False

    @property
    def uses_preprocessing(self) -> bool:
        return False

    def family(self) -> str:
        """Say what it is, whichever candidate of its grid wins."""
        return self.noun

    def describe(self) -> str:
        """Say what it is, with its settings."""
        return self.noun

    def describe_training(self) -> str | None:
        """Go on from "We trained it"."""
        return None

    def with_defaults(self, study: Train) -> Self:
        """Fill in what it takes from the study's `train`."""
        return self

    def settings(self) -> dict[str, Any]:
        """Return it as plain values, without the keys that only say how its jobs are run."""
        return self.model_dump(mode="json", exclude=HOW_IT_RUNS)


class Trainable(Model):
    grid: GridValues = {}
    """Values to try, such as `{train.lr: [0.001, 0.003]}`. Only the validation winner goes on."""
    resources: Resources = Resources()
    """What its jobs ask for, in place of heldout's estimate: see below. A change reruns nothing."""
    conda: str | None = None
    """An environment's file or name for its jobs, under `--sdm conda`."""

    @property
    def uses_preprocessing(self) -> bool:
        return True


class ImportedPredictions(Model):
    """Another tool's prediction files, as a model with one member. Paths may hold `{split}`."""

    kind: Literal["predictions"]
    validation: str
    """Its predictions for the validation rows."""
    test: str
    """Its predictions for the test rows. This file is not needed before `final`."""
    external: dict[Name, str] = {}
    """Its predictions for each set in `data.external`."""
    id_column: Text | None = None
    """Default: `sample_id`."""
    value_column: Text | None = None
    """Default: [heldout's names](results.md#files). For several classes or targets, what the
    columns' names start with."""

    noun = "predictions made by another tool, whose training heldout could not check"

    def file(self, partition: str, split: int | str, external: str | None = None) -> str:
        path: str = self.external[external] if external else getattr(self, partition)
        return path.replace("{split}", str(split))
