"""The whole config, and the checks that span its sections."""

from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from heldout.config.base import Many, Name, Section, Seed
from heldout.config.data import Data
from heldout.config.evaluate import Evaluate
from heldout.config.grids import Candidate, candidates_of, space_of
from heldout.config.kinds import AnyModel, require_support
from heldout.config.models import HOW_IT_RUNS, ColumnScore, ImportedPredictions, Model, Trainable
from heldout.config.report import Report
from heldout.config.select import FITTED_WEIGHTS, Select, costs_in
from heldout.config.split import PlannedFit, Split
from heldout.config.train import Train
from heldout.core.added_metrics import COST, OF_THE_TOP, Added, Cut, OwnMetric
from heldout.core.task import TASKS, Task, task_for
from heldout.phrases import quoted, some, suggestion
from heldout.storage.layout import SplitKey, encoder_key

# In summary.csv, a metric's column stands beside these.
_TAKEN_NAMES = (
    "split",
    "held_out",
    "samples",
    "predictor",
    "model",
    "seed",
    "looks",
    "independent",
)


class Config(Section):
    """A heldout study."""

    data: Data
    """The table, and the roles of its columns."""
    split: Split = Split()
    """How rows are divided into training, validation and test."""
    models: Annotated[dict[Name, AnyModel], Field(min_length=1)] = Field(
        {"mlp": {"kind": "mlp"}}, validate_default=True
    )
    """The models, under names of your choice."""
    seeds: Annotated[Many[Seed], Field(min_length=1)] = [0, 1, 2, 3, 4]
    """Each model trains once per seed, and every seed is reported."""
    train: Train = Train()
    """Training settings for every model."""
    select: Select = Select()
    """The choices that are fitted on validation data."""
    evaluate: Evaluate = Evaluate()
    """Intervals and subgroups."""
    report: Report = Report()
    """Words for readers."""

    @property
    def task(self) -> Task:
        """Its classes are not known until the table is read."""
        return task_for(self.data.task).adding(self.added)

    @cached_property
    def added(self) -> Added:
        evaluate = self.evaluate
        cuts = [Cut(measure, share).name for share in evaluate.top for measure in OF_THE_TOP]
        cuts += [Cut("sensitivity", share).name for share in evaluate.at_specificity]
        if Cut.named(named := self.select.metric or "") and named not in cuts:
            cuts.append(named)
        own = {name: OwnMetric(**dict(its)) for name, its in evaluate.metrics.items()}
        return Added(cuts=cuts, costs=costs_in(self.select.threshold), own=own)

    @property
    def metric_chooses(self) -> bool:
        """Whether the headline decides any prediction."""
        return self.select.weights in ("best", "greedy") or bool(self.grids)

    @property
    def metric(self) -> str:
        of_several = self.task.headline_of_several if len(self.data.targets) > 1 else None
        return self.select.metric or of_several or self.task.headline

    @cached_property
    def grids(self) -> dict[str, dict[str, Candidate]]:
        """The candidates of each model that has a grid or a search, by "<model>/<candidate>"."""
        grids = {}
        for name, model in self.models.items():
            try:
                found = candidates_of(model)
            except ValueError as error:
                key = "search" if isinstance(model, Trainable) and model.search else "grid"
                raise ValueError(f"models.{name}.{key}: {error}") from None
            if found:
                grids[name] = {f"{name}/{key}": candidate for key, candidate in found.items()}
        return grids

    @property
    def trains(self) -> bool:
        has_learners = any(isinstance(model, Trainable) for model in self.models.values())
        return has_learners and not self.split.is_none

    @property
    def published(self) -> str | None:
        """Under `split.method: none`, the one model whose score is the headline."""
        return self.evaluate.reference or next(iter(self.models)) if self.split.is_none else None

    @property
    def has_seeds(self) -> bool:
        return any(model.is_seeded for model in self.models.values())

    @property
    def in_the_ensemble(self) -> list[str]:
        if self.published:
            return [self.published]
        return [name for name, model in self.models.items() if model.ensemble]

    @property
    def outside_the_ensemble(self) -> list[str]:
        inside = self.in_the_ensemble
        return [name for name in self.models if name not in inside]

    @property
    def kept_for_tries(self) -> list[str]:
        """The models that predict the outer folds for each try.

        One test set is sealed, and another tool's test predictions are not due before `final`.
        """
        models = self.in_the_ensemble
        return models if self.split.is_several and self.imported().keys().isdisjoint(models) else []

    def candidates(self, name: str) -> list[str]:
        """Return what trains for a model. Without a grid, it is its own only candidate."""
        return list(self.grids.get(name, [name]))

    def variants(self, names: Iterable[str]) -> list[Model]:
        """Return what trains for some models or candidates."""
        return [self.model(each) for name in names for each in self.candidates(name)]

    @cached_property
    def encoders(self) -> dict[str, str]:
        """The name of each pretrained encoder, by that of its folder in the results."""
        return {encoder_key(its): its for m in self.variants(self.models) for its in m.encoders}

    def embedded_by(self, key: str) -> list[str]:
        """Return what an encoder reads while it is frozen: text, images, both or neither."""
        frozen = (pair for model in self.variants(self.models) for pair in model.frozen.items())
        return sorted({role for role, name in frozen if encoder_key(name) == key})

    def averages_trials(self, name: str) -> bool:
        """Say whether a model's candidates are averaged, and not just the winner goes on."""
        is_searched = isinstance(model := self.models[name], Trainable) and model.search
        return bool(is_searched) and self.select.weights in FITTED_WEIGHTS

    def all_candidates(self) -> dict[str, Model]:
        return {each: self.model(each) for name in self.models for each in self.candidates(name)}

    def model(self, name: str) -> Model:
        """Return a model or a candidate, with all of its training settings filled in."""
        return self._filled_in[name]

    @cached_property
    def _filled_in(self) -> dict[str, Model]:
        candidates = {name: its.model for grid in self.grids.values() for name, its in grid.items()}
        return {n: its.with_defaults(self.train) for n, its in (self.models | candidates).items()}

    def design(self, name: str, split: SplitKey | None) -> list[PlannedFit]:
        """Return the fits of each member of a model that trains, or of a candidate."""
        model = self.models[name.partition("/")[0]]
        assert isinstance(model, Trainable)
        return self.split.design(split, stops_early=model.stops_early)

    def seeds_of(self, name: str) -> list[int]:
        return self.seeds if self.models[name.partition("/")[0]].is_seeded else [0]

    def trainable(self) -> dict[str, Trainable]:
        """Return every model and candidate that trains."""
        return {name: m for name, m in self.all_candidates().items() if isinstance(m, Trainable)}

    def imported(self) -> dict[str, ImportedPredictions]:
        return {name: m for name, m in self.models.items() if isinstance(m, ImportedPredictions)}

    def column_scores(self) -> dict[str, ColumnScore]:
        return {name: m for name, m in self.models.items() if isinstance(m, ColumnScore)}

    def trainings(self) -> dict[str, Train]:
        """Return the `train` settings of all that train by epochs."""
        return {name: m.training for name, m in self.all_candidates().items() if m.training}

    def resolved(self) -> dict[str, Any]:
        """Return the config as plain values, with every default filled in."""
        plain = self.model_dump(mode="json", exclude=HOW_IT_RUNS)
        plain["models"] = {name: self.model(name).settings() for name in self.models}
        for name, model in self.models.items():
            if isinstance(model, Trainable) and model.search:
                space = space_of(model, model.search).items()
                drawn = {k: its.model_dump(mode="json", exclude_none=True) for k, its in space}
                plain["models"][name]["search"]["space"] = drawn
        plain["select"]["metric"] = self.metric
        return plain

    @model_validator(mode="before")
    @classmethod
    def _files_supply_the_split(cls, given: Any) -> Any:
        match given:
            case {"data": {"path": dict()}} if isinstance(split := given.get("split") or {}, dict):
                return {**given, "split": {"method": "column", **split}}
        return given

    @field_validator("seeds", mode="before")
    @classmethod
    def _seeds_are_no_count(cls, seeds: Any) -> Any:
        if str(seeds).isdecimal() and int(seeds) > 1:
            raise ValueError(
                f"{seeds} could be a seed or a number of seeds. List them: [{seeds}] or [0, 1, ...]"
            )
        return seeds

    @field_validator("seeds")
    @classmethod
    def _distinct_seeds(cls, seeds: list[int]) -> list[int]:
        if len(set(seeds)) < len(seeds):
            raise ValueError(f"{seeds} repeats a seed. Give each once")
        return sorted(seeds)

    @field_validator("models")
    @classmethod
    def _distinct_folders(cls, models: dict[str, Model]) -> dict[str, Model]:
        if len({name.lower() for name in models}) < len(models):
            raise ValueError("two names differ only in letter case. Rename one")
        return dict(sorted(models.items()))

    @field_validator("models")
    @classmethod
    def _benchmarks_stand_aside(cls, models: dict[str, Model]) -> dict[str, Model]:
        aside = {
            name: model.model_copy(update={"ensemble": False})
            for name, model in models.items()
            if model.is_a_benchmark and "ensemble" not in model.model_fields_set
        }
        return models | aside if any(its.ensemble for its in (models | aside).values()) else models

    @field_validator("models")
    @classmethod
    def _unsplit_columns_are_as_is(
        cls, models: dict[str, Model], info: ValidationInfo
    ) -> dict[str, Model]:
        if not ((split := info.data.get("split")) and split.is_none):
            return models
        return {
            name: its.model_copy(update={"as_is": True})
            if isinstance(its, ColumnScore) and its.as_is is None and not its.reverse
            else its
            for name, its in models.items()
        }

    @model_validator(mode="after")
    def _nothing_is_learned_without_a_split(self) -> Self:
        if not self.split.is_none:
            return self
        because = "and split.method none has only test rows"
        for name, model in self.models.items():
            if isinstance(model, ColumnScore) and model.learns:
                raise ValueError(
                    f"models.{name}: turning a score into a prediction needs training rows, "
                    f"{because}. Give a column of the published predictions, without `reverse` or "
                    "`as_is: false`"
                )
            if model.learns or name in self.grids:
                raise ValueError(
                    f"models.{name}: it learns from training rows, {because}. Use a split such "
                    "as {folds: 5}, or only models that learn nothing: a column, predictions, or "
                    "an equation with `update: none`"
                )
        select = self.select
        fitted = {
            "weights": (select.weights != "equal", "Remove it: no models are averaged"),
            "calibration": (select.calibration != "none", "Remove it, or use a split"),
            "conformal": (select.conformal, "Remove it, or use a split"),
            "threshold": (
                not (isinstance(select.threshold, float) or costs_in(select.threshold)),
                "Give the risk at which you would act, such as 0.2",
            ),
        }
        for key, (is_set, way_out) in fitted.items():
            if is_set:
                raise ValueError(f"select.{key} is chosen on validation rows, {because}. {way_out}")
        if self.evaluate.importance:
            raise ValueError(
                "evaluate.importance is for models that the study trains, and under split.method "
                "none it trains none. Remove it"
            )
        if len(self.models) > 1 and not self.evaluate.reference:
            raise ValueError(
                "evaluate.reference: under split.method none, one model gives the headline, and "
                f"the others are compared with it. Name it: one of {some(self.models, 20)}"
            )
        return self

    @model_validator(mode="after")
    def _split_fits_the_files(self) -> Self:
        if isinstance(self.data.path, dict):
            if self.split.method != "column" or self.split.column is not None:
                raise ValueError(
                    "data.path has a file per partition, which is the split. "
                    "Remove split.method and split.column"
                )
        elif self.split.method == "column" and self.split.column is None:
            raise ValueError("split: method column needs split.column")
        if self.split.method == "scaffold" and self.data.smiles is None:
            raise ValueError("split: method scaffold needs data.smiles")
        return self

    @model_validator(mode="after")
    def _models_fit_the_study(self) -> Self:
        for name, candidate in self.all_candidates().items():
            try:
                require_support(candidate, self.data.task)
                candidate.check_task(self.task)
                candidate.check_data(self.data)
            except ValueError as error:
                raise ValueError(f"models.{name}: {error}") from None
        if not self.in_the_ensemble:
            raise ValueError(
                "models: none is in the ensemble. Add one that trains, such as {kind: glm}. To "
                "score a published model alone, set split.method to none"
            )
        if (reference := self.evaluate.reference) and reference not in self.models:
            raise ValueError(
                f"evaluate.reference: there is no model {quoted(reference)}. "
                + suggestion(reference, self.models)
            )
        for name, train in self.trainings().items():
            if not self.task.has_classes and train.class_weight != "none":
                raise ValueError(
                    f"train.class_weight is set for {name}, and the task is {self.data.task}"
                )
        for name, score in self.column_scores().items():
            if len(score.column) not in (1, len(self.data.targets)):
                raise ValueError(f"models.{name}.column: give one column, or one for each target")
        for name, model in self.imported().items():
            if bool(model.validation) == self.split.is_none:
                raise ValueError(
                    f"models.{name}.validation: split.method none has no validation rows. Remove it"
                    if self.split.is_none
                    else f"models.{name}.validation is required: its file for the validation rows"
                )
            if self.split.is_several and not (
                "{split}" in model.validation and "{split}" in model.test
            ):
                raise ValueError(
                    f"models.{name}: each split needs files of its own. Put {{split}} in both paths"
                )
            if self.split.refit and "{split}" not in model.validation:
                raise ValueError(
                    f"models.{name}: split.refit needs validation predictions of its own. Put "
                    "{split} in the path, where it stands for a split's number or for `refit`"
                )
            if model.external.keys() != self.data.external.keys():
                raise ValueError(
                    f"models.{name}.external must give a file for each set in data.external, and "
                    f"no other: {some(self.data.external, 20) or 'there is none'}"
                )
        return self

    @model_validator(mode="after")
    def _metrics_fit_the_task(self) -> Self:
        task, added = self.task, self.added
        if added.cuts and not task.has_threshold:
            raise ValueError(f"{added.cuts[0]} is for binary tasks, and the task is {task.kind}")
        if added.own and len(self.data.targets) > 1:
            raise ValueError("evaluate.metrics needs one target. Use a study for each")
        built_in = {metric.name for kind in TASKS for metric in task_for(kind).metrics}
        for name in added.own.keys() & {
            *built_in,
            "loss",
            *_TAKEN_NAMES,
            *([COST] if added.costs else []),
        }:
            raise ValueError(f"evaluate.metrics: heldout uses the name {name}. Choose another")
        if self.metric == COST and COST not in task.metric_names:
            raise ValueError(
                "select.metric: cost needs select.threshold: {costs: {false_positive: 1, "
                "false_negative: 20}}, with your own numbers"
            )
        valid = ("loss", *task_for(task.kind).metric_names)
        named = {"select.metric": (self.metric, task.metric_names)}
        named["train.monitor"] = (self.train.monitor, valid)
        for name, train in self.trainings().items():
            named[f"models.{name}.train.monitor"] = (train.monitor, valid)
        for key, (metric, options) in named.items():
            if metric not in options and (metric in added.own or metric == COST):
                raise ValueError(
                    f"{key}: training can't watch {metric}, or a change to it would retrain every "
                    "model. Name it in select.metric"
                )
            if metric not in options and not (task.has_threshold and Cut.named(metric)):
                raise ValueError(
                    f"{key}: {quoted(metric)} is not a metric of a {self.data.task} task. "
                    + suggestion(metric, options)
                )
        return self

    @model_validator(mode="after")
    def _choices_fit_the_study(self) -> Self:
        task, select = self.task, self.select
        if not task.has_net_benefit and select.threshold != 0.5:
            raise ValueError(
                f"select.threshold is for binary and survival tasks, and the task is {task.kind}"
            )
        if not task.has_threshold and not isinstance(select.threshold, float):
            raise ValueError(
                f"select.threshold: a {task.kind} task takes no rule. Give the risk at which to "
                "measure net benefit, such as 0.2"
            )
        if select.calibration != "none" and not task.calibrations:
            raise ValueError(
                f"select.calibration is for probabilities, and the task is {task.kind}"
            )
        if select.calibration not in ("none", *task.calibrations):
            others = " or ".join(task.calibrations)
            raise ValueError(
                f"select.calibration: {select.calibration} is not for a {task.kind} task. Use "
                f"{others}"
            )
        if select.conformal and not task.has_regions:
            raise ValueError(
                f"select.conformal: a {task.kind} task has no conformal ranges or sets. Remove it"
            )
        if isinstance(select.weights, dict):
            outside = self.outside_the_ensemble
            if select.weights.keys() | outside != self.models.keys():
                raise ValueError(
                    f"select.weights names {some(select.weights, 20)}, and the models are "
                    f"{some(self.models, 20)}. Give each model a weight; 0 leaves it out"
                )
            if weighted := [name for name in outside if select.weights.get(name)]:
                raise ValueError(f"select.weights: {some(weighted)} can't be in the ensemble")
            if not any(select.weights.values()):
                raise ValueError("select.weights: at least one weight must be above 0")
        return self
