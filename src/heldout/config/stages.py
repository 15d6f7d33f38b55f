"""The part of the config that each stage sees. A job runs again when its part changes.

Models, seeds and splits need no setting of their own: they show in a job's list of inputs.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import ConfigDict

from heldout.config.data import Data, Dialect
from heldout.config.evaluate import Evaluate
from heldout.config.kinds import AnyModel
from heldout.config.models import Columns, ColumnScore, Model, Trainable
from heldout.config.select import Select
from heldout.config.split import PlannedFit, Split, SplitColumns
from heldout.config.study import Config
from heldout.core.added_metrics import Added
from heldout.storage.files import digest
from heldout.storage.layout import JobKey
from heldout.storage.records import Record

_NO_NEW_LOOK: Any = {
    **dict.fromkeys(
        ["workers", "external", "resources", "conda", "reference", "baseline_survival"], True
    ),
    "train": {"device", "checkpoint_seconds", "log"},
}


class Settings(Record):
    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls()


class Recording(Settings):
    """The whole config, with every default filled in."""

    model_config = ConfigDict(extra="allow")

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(**config.resolved())


class Reading(Settings):
    data: Data
    split: SplitColumns

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(data=config.data.model_copy(update={"external": {}}), split=config.split.columns)


class ReadingExternal(Settings):
    dialect: Dialect
    split: Split

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(dialect=_dialect(config), split=_without_refit(config))


class Splitting(Settings):
    split: Split
    trains: bool
    cluster: str | None = None
    """A column whose related rows the audit need not warn of."""

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        cluster = config.evaluate.cluster if config.split.method in ("time", "none") else None
        return cls(split=_without_refit(config), trains=config.trains, cluster=cluster)


class Preparing(Settings):
    named_levels: list[tuple[str, str]] = []

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        models = config.trainable().values()
        return cls(named_levels=sorted({pair for model in models for pair in model.named_levels}))


class Fetching(Settings):
    name: str

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(name=config.encoders[str(job.encoder)])


class Embedding(Settings):
    roles: list[str]
    device: str

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(roles=config.embedded_by(str(job.encoder)), device=config.train.device)


class Training(Settings):
    model: AnyModel
    design: list[PlannedFit]

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        # Being in the ensemble or not changes nothing that it learns.
        model = config.model(str(job.model)).settings() | {"ensemble": True}
        return cls(model=model, design=config.design(str(job.model), job.split))


class Predicting(Settings):
    device: str

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        model = config.model(str(job.model))
        return cls(device=model.device if isinstance(model, Trainable) else "cpu")


class Importing(Settings):
    id_column: str | None
    value_column: str | None
    is_out_of_fold: bool = False

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        is_out_of_fold = bool(config.split.inner_folds) and job.partition == "validation"
        return cls(**dict(config.imported()[str(job.model)]), is_out_of_fold=is_out_of_fold)


class ScoringAColumn(Settings):
    model: ColumnScore
    dialect: Dialect

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(model=config.column_scores()[str(job.model)], dialect=_dialect(config))


class Measuring(Settings):
    """Of a stage that takes metrics."""

    added: Added = Added()
    dialect: Dialect = Dialect()


class Picking(Measuring):
    select: Select
    """With a rule that fits weights, the candidates are averaged by it."""
    candidates: dict[str, dict[str, Any]]

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        rule = config.select.model_dump(
            include={"threshold"} if config.task.metric(config.metric).needs_threshold else set()
        )
        candidates = {name: each.values for name, each in config.grids[str(job.model)].items()}
        if config.averages_trials(str(job.model)):
            rule["weights"] = config.select.weights
        return cls(
            select=Select(metric=config.metric, **rule), candidates=candidates, **_headline(config)
        )


class Trained(Record):
    """What model.json says of a fit, besides its files."""

    kind: str
    columns: Columns
    screen: int | None = None


class PredictingFolds(Predicting):
    trained: dict[str, Trained] = {}

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        trained = _trained(config, config.candidates(str(job.model)))
        return super().for_job(config, job).model_copy(update={"trained": trained})


class Selecting(Measuring):
    select: Select
    class_weighted: list[str]
    outside: list[str] = []
    """The models that are in no average."""
    trained: dict[str, Trained] = {}
    """By model, or by candidate where there is a grid."""
    published: str | None = None
    """The model that stands for the ensemble, if no row is there to choose on."""

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(
            select=config.select.model_copy(update={"metric": config.metric}),
            **_headline(config),
            published=config.published,
            class_weighted=[n for n, m in config.all_candidates().items() if m.has_class_weights],
            outside=config.outside_the_ensemble,
            trained=_trained(config, config.trainable()),
        )


class Opening(Measuring):
    deciding: dict[str, Any]
    """The part of the config that makes a look another. Its digest is in users' ledgers, so its
    keys must stay as they are. Defaults are left out, so a new key makes no new look.
    `have_same_defaults` finds a default that has changed."""
    shown: dict[str, Any]
    """The config as the ledger shows it."""
    score_columns: list[str] = []
    """They decide predictions, though they may be no features."""
    metrics_need: list[str] = []
    """An external set that lacks one of these columns must not be opened."""

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        select = config.select.model_dump(mode="json", exclude_defaults=True, exclude={"metric"})
        select.pop("conformal", None)  # It changes no prediction.
        own = config.added.own.get(config.metric)
        if config.metric_chooses:
            select["metric"] = own.model_dump() if own else config.metric
        weights = select.pop("weights") if isinstance(config.select.weights, dict) else {}
        models = []  # Without their names, which decide nothing.
        for name in config.models:
            candidates = [
                _deciding(config.model(each), config.data) for each in config.candidates(name)
            ]
            model = {"variants": sorted(candidates, key=digest), "weight": weights.get(name)}
            if name == config.published:  # Another headline, once the scores are seen, is a choice.
                model["weight"] = 1
            models.append(model | ({"averaged": True} if config.averages_trials(name) else {}))
        resolved, seeds = config.resolved(), config.seeds if config.has_seeds else []
        del resolved["select"]["conformal"]
        return cls(
            deciding={"models": sorted(models, key=digest), "seeds": seeds, "select": select},
            shown={key: resolved[key] for key in ("split", "models", "seeds", "select")},
            score_columns=sorted({c for m in config.column_scores().values() for c in m.column}),
            metrics_need=config.added.columns if job.external else [],
            added=config.added.only(config.metric if config.metric_chooses else ""),
            dialect=_dialect(config),
        )


class Trying(Opening):
    scored: Added = Added()
    """What the try's validation scores add. `added` has only a metric that makes a choice."""

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        own = super().for_job(config.model_copy(update={"split": _without_refit(config)}), job)
        return own.model_copy(update={"scored": config.added.only(config.metric)})


class Stopping(Record):
    monitor: str
    mode: Literal["min", "max"]
    min_delta: float
    patience: int | None


class Scoring(Measuring):
    partition: str
    """validation, test or external."""
    evaluate: Evaluate
    stopping: dict[str, Stopping]
    """By model, or by candidate where there is a grid."""
    codes: list[str]
    """Columns whose numbers are names."""
    splits_share_rows: bool
    """If so, a numeric subgroup's bands are cut once, for all splits."""
    split: Split | None = None
    """Only for the job that scores all splits together."""
    left_out: str | None = None
    """The column of `leave_out`."""

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        trainings = config.trainings().items()
        return cls(
            partition=job.partition or "external",
            evaluate=config.evaluate.model_copy(update={"importance": False}),
            stopping={name: Stopping(**dict(t), mode=t.mode) for name, t in trainings},
            added=config.added,
            dialect=_dialect(config),
            codes=sorted(
                filter(None, [*config.data.categorical, config.data.id, config.split.group])
            ),
            splits_share_rows=config.split.is_several,
            left_out=config.split.column if config.split.method == "leave_out" else None,
        )


class Pooling(Scoring):
    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return super().for_job(config, job).model_copy(update={"split": _without_refit(config)})


def _trained(config: Config, names: Iterable[str]) -> dict[str, Trained]:
    return {
        name: Trained(kind=model.kind, columns=model.columns, screen=model.screen)
        for name in names
        if isinstance(model := config.model(name), Trainable)
    }


def _deciding(model: Model, data: Data) -> dict[str, Any]:
    keys = model.model_dump(exclude_defaults=True, exclude=_NO_NEW_LOOK)
    # An equation's baseline at the earlier horizons decides nothing.
    if baseline := getattr(model, "baseline_survival", None):
        keys["baseline_survival"] = (
            baseline[data.horizon] if isinstance(baseline, dict) else baseline
        )
    return keys | {"train": keys.get("train", {})}


def have_same_defaults(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Compare two `Opening.shown` whose `deciding` is equal, in the keys that both have."""

    def agree(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
        return all(ours[key] == theirs[key] for key in ours.keys() & theirs.keys())

    rules, others = (
        {
            key: value
            for key, value in shown.get("select", {}).items()
            if key != "metric" and not (key == "weights" and isinstance(value, dict))
        }
        for shown in (one, other)
    )
    ours, theirs = (list(map(_values, shown.get("models", {}).values())) for shown in (one, other))
    return agree(rules, others) and all(
        any(agree(model, each) for each in among)
        for models, among in ((ours, theirs), (theirs, ours))
        for model in models
    )


def _values(model: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that hold for all of a model's candidates, by their dotted keys."""
    ignored = {"grid", "search", *model.get("grid", {})}
    for key, inner in _NO_NEW_LOOK.items():
        ignored |= {key} if inner is True else {f"{key}.{name}" for name in inner}

    def leaves(section: Mapping[str, Any], start: str) -> Iterator[tuple[str, Any]]:
        for key, value in section.items():
            if start + key not in ignored:
                is_section = key in ("train", "params") and not start
                yield from leaves(value, f"{key}.") if is_section else [(start + key, value)]

    return dict(leaves(model, ""))


def _without_refit(config: Config) -> Split:
    """A refit is one more split, and changes none of the others."""
    return config.split.model_copy(update={"refit": False})


def _dialect(config: Config) -> Dialect:
    return Dialect(**config.data.model_dump(include=set(Dialect.model_fields)))


def _headline(config: Config) -> dict[str, Any]:
    """Return the fields of `Measuring` for a stage that needs no other metric."""
    added = config.added.only(config.metric)
    return {"added": added, "dialect": _dialect(config) if added.columns else Dialect()}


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
    device: str

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        split = Explaining.for_job(config, job).split
        return cls(split=split, device=Predicting.for_job(config, job).device)


class Ranking(Measuring):
    split: Split
    partition: str | None
    has_intervals: bool
    cluster: str | None = None

    @classmethod
    def for_job(cls, config: Config, job: JobKey) -> Self:
        return cls(
            split=Explaining.for_job(config, job).split,
            partition=job.partition,
            has_intervals=config.evaluate.bootstrap > 0,
            cluster=config.evaluate.cluster,
            added=config.added.only(config.metric),
            dialect=_dialect(config),
        )
