"""The `split` section, and the fits that it makes each member of."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from heldout.config.base import Count, Keyword, Many, Section, Seed, Share, Text
from heldout.config.durations import Duration
from heldout.storage.layout import REFIT, SplitKey
from heldout.storage.records import Record

MAX_SPLITS = 1000
MAX_INNER_FOLDS = 100
Method = Literal["random", "time", "scaffold", "column", "leave_out", "none"]

_FOR_EVERY_METHOD = {"method", "group", "validation", "inner_folds", "refit"}
_KEYS_OF_METHOD: dict[Method, set[str]] = {
    "random": {"test", "duplicates", "seed", "repeats", "folds", "keep"},
    "time": {"column", "test", "folds", "gap"},
    "scaffold": {"test", "repeats", "folds", "keep", "order"},
    "column": {"column", "duplicates", "seed"},
    "leave_out": {"column", "duplicates", "seed"},
    "none": set(),
}


class SplitColumns(Record):
    """The part of the `split` section that reading needs."""

    group: str | None = None
    column: str | None = None
    column_is_time: bool = False


class PlannedFit(Record):
    """One of the fits that make a member."""

    fold: int | None
    """The inner fold that it holds out and predicts. If None, it learns from all rows."""
    name: str = ""
    """Its folder within the member's. If that is blank, it lies in the member's own."""
    is_kept: bool = True
    """Whether it is stored. A member predicts new rows with the mean of its kept fits."""
    stops_on_its_fold: bool = False
    """If not, a model that stops early does so on some of its own rows, and then trains again."""


class Split(Section):
    method: Keyword[Method] = "random"
    """`random` is stratified for classes. `time` tests on the latest rows. `scaffold` keeps
    molecules with one Bemis-Murcko scaffold together. `column` takes a split that you supply.
    `leave_out` makes each value of a column the test set in turn. `none` tests a
    [published model](published-models.md) on every row, and trains nothing."""
    group: Text | None = None
    """A column, such as the patient, whose rows stay together."""
    ungrouped: Many[Text] = []
    """Columns that are named like the ID of a person or a record, but whose rows a `random` split
    may put in different partitions."""
    column: Text | None = None
    """For `time`: when. For `column`: train, validation or test. For `leave_out`: the site."""
    validation: Share = 0.15
    """The share of validation rows. With `column`, `leave_out` or folds in `time`, it is a
    share of the training rows."""
    test: Share = 0.15
    """The share of test rows, for `random`, `scaffold` and `time` without `folds`."""
    gap: Duration = None
    """For `time`: how long it takes until a label is known. Nothing is learned from rows that are
    this close before a scored partition. A number in the column's unit or, for dates, a duration
    such as `30 days` or `2 months`."""
    duplicates: Keyword[Literal["together", "independent"]] = "together"
    """Whether rows with identical features, or with nearly the same text or image, stay in one
    partition. Under `none`, the default is `independent`."""
    seed: Seed = 0
    """Decides which rows go where."""
    order: Keyword[Literal["seeded", "moleculenet"]] = "seeded"
    """Of the scaffolds. `moleculenet` gives that benchmark's split, which depends on the order of
    the file's rows."""
    repeats: Annotated[Count, Field(le=MAX_SPLITS)] = 1
    """How many different `random` or `scaffold` splits to make or, with `folds`, how often to
    repeat the cross-validation."""
    folds: Annotated[Count, Field(ge=2, le=MAX_SPLITS)] | None = None
    """Cross-validate: make this many splits, which test each row once. With `time`: expanding
    windows."""
    inner_folds: Annotated[Count, Field(ge=2, le=MAX_INNER_FOLDS)] | None = None
    """Make every choice by cross-validation within each split's training rows, in place of a
    validation partition."""
    refit: bool = False
    """Run the whole procedure once more on all rows, for `heldout predict` and external sets."""
    keep: str | None = None
    """A copy of an earlier assignment.parquet. Its IDs keep their partition."""

    @property
    def columns(self) -> SplitColumns:
        is_time = self.method == "time"
        return SplitColumns(group=self.group, column=self.column, column_is_time=is_time)

    @property
    def is_none(self) -> bool:
        """Whether every row is a test row, so that nothing is trained, tuned or averaged."""
        return self.method == "none"

    @property
    def has_folds(self) -> bool:
        """Whether there are several test sets, and no row is in two of one repeat."""
        return self.folds is not None or self.method == "leave_out"

    @property
    def has_shares(self) -> bool:
        """Whether `validation` is a share of all rows."""
        return self.method in ("random", "scaffold") or (self.method == "time" and not self.folds)

    @property
    def is_several(self) -> bool:
        return self.has_folds or self.repeats > 1

    @property
    def count(self) -> int:
        """The number of splits. Under `leave_out`, only the data can tell."""
        return (self.folds or 1) * self.repeats

    @property
    def variation(self) -> Literal["shuffled", "periods", "sites"]:
        """What the test sets of several splits are."""
        return "periods" if self.method == "time" else "sites" if self.column else "shuffled"

    @property
    def refits_before_final(self) -> bool:
        """A refit learns from the test rows, so a sealed test set must be opened first.

        In time, the last period is sealed even among several.
        """
        return self.refit and self.is_several and self.method != "time"

    def holds_out_validation(self, split: SplitKey | None) -> bool:
        """Say whether a split has validation rows that its members never learn from."""
        return not (self.inner_folds or self.is_none) and split != REFIT

    def design(self, split: SplitKey | None, *, stops_early: bool) -> list[PlannedFit]:
        """Return the fits that a member is trained by, in the order in which they are made.

        A validation partition is a design with one inner fold.
        """
        if self.is_none:
            return [PlannedFit(fold=None)]
        if self.holds_out_validation(split):
            return [PlannedFit(fold=0, stops_on_its_fold=True)]
        # In time, no inner fit learns from the newest rows, which matter most.
        is_averaged = bool(self.inner_folds) and stops_early and self.method != "time"
        folds = [
            PlannedFit(fold=fold, name=f"fold-{fold}", is_kept=is_averaged)
            for fold in range(self.inner_folds or 1)
        ]
        return folds if is_averaged else [*folds, PlannedFit(fold=None)]

    @model_validator(mode="before")
    @classmethod
    def _equal_rows_are_chance(cls, given: Any) -> Any:
        """A published model's few columns are equal in many patients, and nothing can leak."""
        is_none = isinstance(given, dict) and str(given.get("method", "")).strip().lower() == "none"
        return {"duplicates": "independent", **given} if is_none else given

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        changed = self.model_dump(exclude_defaults=True).keys() - _FOR_EVERY_METHOD
        # These are harmless leftovers when a user tries out methods.
        unused = changed - _KEYS_OF_METHOD[self.method] - {"seed", "duplicates", "ungrouped"}
        of_training = {"validation", "inner_folds", "refit"}
        if self.is_none and (
            keys := unused | self.model_dump(include=of_training, exclude_defaults=True).keys()
        ):
            raise ValueError(
                f"{min(keys)} has no meaning with method none, where every row is a test row. "
                "Remove it, or use another method"
            )
        if unused:
            key = min(unused)
            methods = " or ".join(name for name, keys in _KEYS_OF_METHOD.items() if key in keys)
            raise ValueError(
                f"{key} has no meaning with method {self.method}. Remove it, or use {methods}"
            )
        if self.method in ("time", "leave_out") and self.column is None:
            raise ValueError(f"method {self.method} needs split.column")
        several = sorted(changed & {"repeats", "folds", "keep", "order"})
        if len(several) > 1 and several != ["folds", "repeats"]:
            single = "keep" if "keep" in several else "order"
            other = next(key for key in several if key != single)
            raise ValueError(" and ".join(sorted([single, other])) + " don't combine. Remove one")
        if self.count > MAX_SPLITS:
            raise ValueError(
                f"folds and repeats make {self.count:,} splits, and the limit is {MAX_SPLITS:,}"
            )
        if self.inner_folds and self.validation != Split.model_fields["validation"].default:
            raise ValueError("inner_folds replaces the validation partition. Remove validation")
        if self.folds and "test" in changed:
            raise ValueError("folds decides the size of the test sets. Remove test")
        if self.has_shares:
            test = 1 / self.folds if self.folds else self.test
            if self.validation + test >= 1:
                raise ValueError("validation and test leave no rows for training. Lower them")
        return self
