"""What jobs read, and what training writes. The lists come from the config, not the disk."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from heldout.config.stages import has_importance
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.models.learner import Learner, as_learner
from heldout.phrases import only_if
from heldout.storage.files import require_file
from heldout.storage.layout import REFIT, JobKey, Layout, MemberFolder, SplitKey, encoder_in
from heldout.study.plan import (
    coefficients_split,
    gathered,
    glms_of,
    has_coefficients,
    selecting_models,
)
from heldout.user_code import file_of

_LAYOUT = Layout()
Files = list[Path]


@dataclass(frozen=True)
class Inputs:
    config: Config
    job: JobKey
    all_splits: Callable[[], range]
    is_made_by_a_rule: Callable[[str], bool]
    root: Path

    @cached_property
    def splits(self) -> Iterable[SplitKey]:
        """The job's own split or, if it has none, all whose models predict its rows."""
        if self.job.split is not None:
            return [self.job.split]
        return [REFIT] if self.job.external and self.config.split.refit else self.all_splits()

    def tables(self) -> Files:
        data, external = self.config.data, self.job.external
        return self._users(
            [data.external[external]] if external else data.files, may_be_folder=True
        )

    def kept_split(self) -> Files:
        return self._users(filter(None, [self.config.split.keep]))

    def opening_before_refit(self) -> Files:
        is_waiting = self.job.split == REFIT and not self.config.split.refits_before_final
        return [_LAYOUT.set("test").opening] if is_waiting else []

    def own_audit(self) -> Files:
        """The refit may have to wait for `final`, so its audit is not reviewed with the others."""
        return [_LAYOUT.split(REFIT).audit] if self.job.split == REFIT else []

    def refit(self) -> dict[str, Path]:
        """Return the final model's choices and audit, for a report that can speak of it."""
        split, folder = self.config.split, _LAYOUT.split(REFIT)
        is_there = split.refit if self.job.is_sealed else split.refits_before_final
        return {"refit": folder.selection, "refit_audit": folder.audit} if is_there else {}

    def assignments(self) -> Files:
        return [_LAYOUT.split(split).assignment for split in self.splits]

    def audits(self) -> Files:
        return [_LAYOUT.split(split).audit for split in self.splits]

    def selections(self) -> Files:
        return [_LAYOUT.split(split).selection for split in self.splits]

    def models(self) -> Files:
        """Return the model.json of each of the job's splits."""
        return [_LAYOUT.split(split).model for split in self.splits]

    def scored_models(self) -> Files:
        """Return the model.json behind each score. An external set has one: the final model's."""
        return [_LAYOUT.pooled_model] if self._is_pooled else self.models()

    def grids(self) -> Files:
        """Return the grid of the job's model or, if it has no model, every grid."""
        names = [name for name in self.config.grids if self.job.model in (None, name)]
        return [_LAYOUT.split(split).grid(name) for split in self.splits for name in names]

    def rows(self) -> dict[str, Path]:
        """Return the samples that are predicted and scored, and their assignment."""
        if self.job.external:
            own = _LAYOUT.external(self.job.external)
            return {"samples": own.samples, "assignment": own.assignment}
        return {"samples": _LAYOUT.samples, "assignment": _LAYOUT.split(self.job.split).assignment}

    def model_files(self) -> Files:
        """Return the user's files for the job's model, and what it needs of any encoders."""
        config, names = self.config, [str(self.job.model)]
        frozen = {its for model in config.variants(names) for its in model.frozen.values()}
        embedded = (encoder_in(_LAYOUT.folder, its).embedded(self.job.external) for its in frozen)
        return [*self._own_files(names), *self.encoders(names), *sorted(embedded)]

    def encoders(self, models: Iterable[str] = ()) -> Files:
        """Return the records of some models' encoders, or of all."""
        variants = self.config.variants(models or self.config.models)
        names = {name for model in variants for name in model.encoders}
        return sorted(encoder_in(_LAYOUT.folder, name).record for name in names)

    def encoder_folder(self) -> Files:
        name = self.config.encoders[str(self.job.encoder)]
        return self._users([name], may_be_folder=True) if (self.root / name).is_dir() else []

    def fits(self) -> dict[str, Files]:
        """Return the fits of the job's member or, if it has none, of all that train.

        A grid's winner is not known yet, so every candidate counts.
        """
        config, job = self.config, self.job
        if job.model and "/" in job.model:
            raise HeldoutError(
                f"{job.model} is a candidate. Only the best candidate is evaluated on test data."
            )
        members = [(job.model, job.seed)] if job.model else self._trained(config.models)
        stored = [
            self._stored(split, candidate, seed)
            for split, (model, seed) in product(self.splits, members)
            for candidate in config.candidates(model)
        ]
        return {
            role: [file for files in stored for file in files[role]]
            for role in ("weights", "preprocessing")
        }

    def out_of_fold(self) -> Files:
        """Return what the job's model or, if it has none, every model predicted as it trained."""
        config, split = self.config, _LAYOUT.split(self.job.split)
        return [
            split.member(candidate, seed).out_of_fold
            for model, seed in self._trained([self.job.model] if self.job.model else config.models)
            for candidate in config.candidates(model)
        ]

    def predicted(self) -> dict[str, Files]:
        """Return what the members have already predicted for a split's validation or test rows."""
        if self.job.is_sealed:
            return {"folds": self.outer_folds(), "opening": self.opening()}
        return {"out_of_fold": self.out_of_fold(), "grids": self.grids()}

    def imported_file(self) -> Files:
        model, job = self.config.imported()[str(self.job.model)], self.job
        return self._users([model.file(job.partition or "test", str(job.split), job.external)])

    def members(self) -> Files:
        config, job = self.config, self.job
        if config.split.is_none and not job.is_sealed:
            return []
        rows = job.set if job.is_sealed else "validation"
        return [
            _LAYOUT.predictions(rows, split, model, seed)
            for split in self.splits
            for model in config.models
            for seed in config.seeds_of(model)
        ]

    def scored_ensembles(self) -> Files:
        return self.ensembles(self.job.set)

    def ensembles(self, rows: str = "validation") -> Files:
        return [_LAYOUT.scored(rows, split).ensemble for split in self.splits]

    def test_ensembles(self) -> Files:
        return self.ensembles("test")

    def choices(self) -> Files:
        return [_LAYOUT.pooled_selection] if self._is_pooled else self.selections()

    def deciding_files(self) -> Files:
        """Return the user's files, besides the data, that decide the predictions so far."""
        models, splits = self.config.imported().values(), self.splits
        imported = [m.file("validation", s) for m, s in product(models, splits) if m.validation]
        if self.job.is_sealed:
            imported += (m.file("test", s, self.job.external) for m, s in product(models, splits))
        own = self._own_files(self.config.models)
        own += self.headline_file() if self.config.metric_chooses else []
        return sorted({*own, *self.encoders(), *self._users(imported)})

    def metric_files(self, only: str | None = None) -> Files:
        added = self.config.added.only(only) if only else self.config.added
        return self._users(sorted({file_of(own.function) for own in added.own.values()}))

    def headline_file(self) -> Files:
        return self.metric_files(self.config.metric)

    def outer_folds(self) -> Files:
        return [_LAYOUT.outer_folds(*its) for its in self._trained(self.config.kept_for_tries)]

    def tries(self) -> Files:
        """The try is on record before its set has a score, and before the test rows are opened."""
        job = self.job
        is_whole = job.split is None or not (self.config.split.is_several or job.split == REFIT)
        is_tuned = not (job.external or self.config.split.is_none)
        return [_LAYOUT.tries] if is_whole and is_tuned else []

    def external_rows(self) -> dict[str, Path | Files]:
        if not self.job.external:
            return {}
        own = _LAYOUT.external(self.job.external)
        return {"pooled": self.choices(), "external": own.samples, "audit": own.audit}

    def opening(self) -> Files:
        return [_LAYOUT.set(self.job.set).opening] if self.job.is_sealed else []

    def looks(self) -> Files:
        return [_LAYOUT.set(self.job.set).looks] if self.job.is_sealed else []

    def metrics(self) -> Files:
        return list(dict.fromkeys(_LAYOUT.scored(self.job.set, n).metrics for n in self.splits))

    def pooled_metrics(self) -> Files:
        is_pooled = self.config.split.is_several and not self.job.external
        return [_LAYOUT.set(self.job.set).metrics] if is_pooled else []

    def external_audit(self) -> Files:
        return [_LAYOUT.external(self.job.external).audit] if self.job.external else []

    def trainings(self) -> dict[str, Files]:
        """Return every member's record. A grid's winner is not known yet, so all count."""
        members = [
            self._stored(split, candidate, seed)
            for split, candidate in product(self.splits, self.config.trainable())
            for seed in self.config.seeds_of(candidate)
        ]
        return {
            name: [file for files in members for file in files.get(key, [])]
            for name, key in (("runs", "run"), ("histories", "history"))
        }

    def glms(self) -> dict[str, Files]:
        """Return each glm's fit on all training rows. With a grid, all candidates count."""
        config, names = self.config, glms_of(self.config)
        key = coefficients_split(config)
        split = _LAYOUT.split(key)
        stored = [self._stored(key, each, 0) for name in names for each in config.candidates(name)]
        return {
            "weights": [file for files in stored for file in files["weights"]],
            "timings": [file for files in stored for file in files["preprocessing"]],
            "glm_runs": [file for files in stored for file in files["run"]],
            "grids": [split.grid(name) for name in names if name in config.grids],
        }

    def equations(self) -> Files:
        """Return each equation's fit in every split, and in the refit if the report has that."""
        names = [name for name, its in self.config.trainable().items() if its.kind == "equation"]
        splits: list[SplitKey] = [*self.splits, REFIT] if self.refit() else [*self.splits]
        stored = (self._stored(split, name, 0) for split in dict.fromkeys(splits) for name in names)
        return [file for files in stored for file in files["weights"]]

    def signatures(self) -> dict[str, Files]:
        """Return what shows the columns that were kept: in each split, and in any refit so far."""
        config, names = self.config, selecting_models(self.config)
        if not names:
            return {}
        splits: list[SplitKey] = [*self.all_splits()]
        refit: list[SplitKey] = [REFIT] if self.refit() else []
        glms = (each for n in names if n in glms_of(config) for each in config.candidates(n))
        stored = (self._stored(split, glm, 0) for glm, split in product(glms, splits + refit))
        return {
            "selecting_models": [_LAYOUT.split(split).model for split in splits],
            "selecting_refit": [_LAYOUT.split(split).model for split in refit],
            "selecting_glms": [file for files in stored for file in files["weights"]],
        }

    def held_out_rows(self) -> dict[str, Path | Files]:
        """Return a set's samples, and the assignment of each split that predicts it."""
        if not self.job.external:
            return {"samples": _LAYOUT.samples, "assignments": self.assignments()}
        own = _LAYOUT.external(self.job.external)
        return {
            "samples": own.samples,
            "assignments": self.assignments(),
            "external_assignment": own.assignment,
        }

    def permuted(self) -> Files:
        folder = _LAYOUT.set(self.job.set)
        return [folder.permuted(*member) for member in self._trained(self.config.models)]

    def varied(self) -> Files:
        folder = _LAYOUT.set(self.job.set)
        return [folder.varied(*member) for member in self._trained(self.config.in_the_ensemble)]

    def explanation(self) -> dict[str, Path]:
        is_made = has_importance(self.config, self.job)
        return {"explanation": _LAYOUT.set(self.job.set).explanation} if is_made else {}

    def scores(self) -> Mapping[str, Path | Files]:
        """Return what a report's tables are made from."""
        return {
            **self.trainings(),
            **self.refit(),
            "study": _LAYOUT.study,
            "encoders": self.encoders(),
            "metrics": self.metrics(),
            "pooled_metrics": self.pooled_metrics(),
            "audits": self.audits(),
            "external_audit": self.external_audit(),
            "selections": self.selections(),
        }

    def details(self) -> Mapping[str, Path | Files]:
        """Return what only a report's page shows."""
        has_glms = has_coefficients(self.config, is_final=self.job.is_sealed)
        return {
            **self.slider(),
            **self.explanation(),
            **self.signatures(),
            **(self.glms() if has_glms else {}),
            "equations": self.equations(),
            "predicted": self.scored_ensembles() if self.config.split.is_none else [],
            "characteristics": _LAYOUT.set(self.job.set).characteristics,
        }

    def internal(self) -> dict[str, Path]:
        """Return the study's own test score, which an external set's is compared with."""
        test = _LAYOUT.scored("test", None if self.config.split.is_several else 0)
        return {"internal": test.metrics, "tables": _LAYOUT.set(self.job.set).summary}

    def examples(self) -> Mapping[str, Path | Files]:
        """Return a set's rows, their partitions and its scores over all splits."""
        own = self.rows()
        return {
            "samples": own["samples"],
            "assignments": [own["assignment"]] if self.job.external else self.assignments(),
            "metrics": self.pooled_metrics() or self.metrics(),
        }

    def external_samples(self) -> Files:
        return [_LAYOUT.external(self.job.external).samples] if self.job.external else []

    def slider(self) -> Mapping[str, Path | Files]:
        """Only the validation page of a study with a threshold has a slider for it."""
        if self.job.is_sealed or not self.config.task.has_threshold:
            return {}
        return {
            "samples": _LAYOUT.samples,
            "assignments": self.assignments(),
            "ensembles": self.ensembles(),
        }

    @property
    def _is_pooled(self) -> bool:
        split = self.config.split
        return bool(self.job.external) and not (split.refit or split.is_none)

    def _stored(self, split: SplitKey | None, candidate: str, seed: int | None) -> dict[str, Files]:
        learner, member = as_learner(self.config.model(candidate)), _LAYOUT.split(split).member
        return stored_files(self.config, learner, split, member(candidate, seed))

    def _trained(self, models: Iterable[str]) -> list[tuple[str, int]]:
        """Return those of the models that train, with each of their seeds."""
        trained = (name for name in models if isinstance(self.config.models[name], Learner))
        return [(name, seed) for name in trained for seed in self.config.seeds_of(name)]

    def _own_files(self, models: Iterable[str]) -> Files:
        files = {file for model in self.config.variants(models) for file in model.files}
        return sorted(set(self._users(files, may_be_folder=True)))

    def _users(self, names: Iterable[str], *, may_be_folder: bool = False) -> Files:
        """Refuse a file that is missing, unless another rule makes it."""
        files, results = list(map(Path, names)), _LAYOUT.folder
        for path in (path for path in files if not self.is_made_by_a_rule(str(path))):
            found, replaced = (self.root / path).resolve(), (self.root / results).resolve()
            if found.is_relative_to(replaced):
                raise HeldoutError(
                    f"{path} is in {results}/, whose files a run replaces. Copy it to another "
                    "folder, and name the copy in the config."
                )
            if not (may_be_folder and found.is_dir()):
                require_file(path, self.root)
            elif replaced.is_relative_to(found):
                raise HeldoutError(
                    f"The folder {path} holds {results}/, which every run changes. Under watch or "
                    "data, name one that doesn't hold the study."
                )
        return files


def any_of(models: Iterable[str]) -> str:
    """Return a wildcard's pattern for some models and their candidates."""
    names = "|".join(name.replace(".", "[.]") for name in sorted(models))
    return f"(?:{names or '(?!)'})(?:/[^/]+)?"


def gathered_files(config: Config, partition: str) -> Files:
    """Only validation rows have a file for each candidate of a grid."""
    return [
        _LAYOUT.scored().predictions(name, seed)
        for model in gathered(config, partition)
        for name in dict.fromkeys([model, *only_if(partition != "test", config.candidates(model))])
        for seed in config.seeds_of(model)
    ]


def stored_files(
    config: Config, learner: Learner, split: SplitKey | None, member: MemberFolder
) -> dict[str, Files]:
    """Return a member's files by their role, with one of most roles for each kept fit."""
    design = config.split.design(split, stops_early=learner.stops_early)
    fits = [member.fit(fit.name) for fit in design if fit.is_kept]
    return {
        **{role: [fit.folder / name for fit in fits] for role, name in learner.stored.items()},
        "preprocessing": [fit.preprocessing for fit in fits],
        "out_of_fold": [member.out_of_fold] if not config.split.is_none else [],
    }


def training_rules(config: Config) -> dict[str, tuple[dict[str, Files], list[str]]]:
    """Return, by the name of a rule, its outputs and the models that it trains.

    A refit keeps the same files as any other split, so they share their rules.
    """
    rules: dict[str, tuple[dict[str, Files], list[str]]] = {}
    for name, model in config.models.items():
        if isinstance(model, Learner):
            outputs = stored_files(config, model, None, Layout().split().member())
            rule = "train" if model.training else f"train_{model.kind}"  # All networks are alike.
            rule = rule if config.trains else f"write_{model.kind}"
            rules.setdefault(rule, (outputs, []))[1].append(name)
    return rules
