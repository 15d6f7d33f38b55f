"""Which sets of rows get permutation importance, and what its stages see of the config."""

from typing import Self

from heldout.config.split import Split
from heldout.config.stages import Pooling, Predicting, Settings
from heldout.config.study import Config
from heldout.storage.jobs import JobKey


def has_importance(config: Config, job: JobKey) -> bool:
    """With inner folds, the stored fits have trained on the validation rows."""
    return config.evaluate.importance and (job.is_sealed or not config.split.inner_folds)


class Explaining(Settings):
    split: Split

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(split=Pooling.for_job(config, job).split)


class PredictingCopies(Settings):
    split: Split
    member: Predicting

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        split = Explaining.for_job(config, job).split
        return cls(split=split, member=Predicting.for_job(config, job))


class Ranking(Settings):
    split: Split
    partition: str | None
    has_intervals: bool

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(
            split=Explaining.for_job(config, job).split,
            partition=job.partition,
            has_intervals=config.evaluate.bootstrap > 0,
        )
