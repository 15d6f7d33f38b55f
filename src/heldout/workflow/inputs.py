"""A job's input files. The lists come from the config, and never from the disk."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.learners.learner import Learner, as_learner
from heldout.storage.files import require_file
from heldout.storage.jobs import JobKey
from heldout.storage.layout import Layout

_LAYOUT = Layout()
Files = list[Path]


@dataclass(frozen=True)
class Inputs:
    config: Config
    job: JobKey
    all_splits: Callable[[], range]
    is_made_by_a_rule: Callable[[str], bool]

    @cached_property
    def splits(self) -> Iterable[int]:
        """The job's own split or, if it has none, all of them."""
        return self.all_splits() if self.job.split is None else [self.job.split]

    def tables(self) -> Files:
        data, external = self.config.data, self.job.external
        return self._users([data.external[external]] if external else data.files)

    def kept_split(self) -> Files:
        return self._users(filter(None, [self.config.split.keep]))

    def assignments(self) -> Files:
        return [_LAYOUT.split(split).assignment for split in self.splits]

    def audits(self) -> Files:
        return [_LAYOUT.split(split).audit for split in self.splits]

    def selections(self) -> Files:
        return [_LAYOUT.split(split).selection for split in self.splits]

    def grids(self) -> Files:
        return [_LAYOUT.split(self.job.split).grid(name) for name in self.config.grids]

    def rows(self) -> dict[str, Path]:
        """Return the samples that are predicted and scored, and their assignment."""
        if self.job.external:
            own = _LAYOUT.external(self.job.external)
            return {"samples": own.samples, "assignment": own.assignment}
        return {"samples": _LAYOUT.samples, "assignment": _LAYOUT.split(self.job.split).assignment}

    def raw_rows(self) -> dict[str, Path]:
        if not self._learner.reads_rows:
            return {}
        split = _LAYOUT.split(self.job.split)
        return {f"{name}_rows": split.prepared_rows(name) for name in ("train", "validation")}

    def model_files(self) -> Files:
        return self._own_files([str(self.job.model)])

    def member(self) -> dict[str, Path | Files]:
        """Return what a member predicts with. With a grid, it is one of the candidates' weights."""
        name, split = str(self.job.model), _LAYOUT.split(self.job.split)
        if "/" in name and self.job.is_sealed:
            raise HeldoutError(
                f"{name} is a candidate. Only the best candidate is evaluated on test data."
            )
        folders = (split.member(each, self.job.seed) for each in self.config.candidates(name))
        return {
            "weights": [folder / self._learner.stored["weights"] for folder in folders],
            "grid": [split.grid(name)] if name in self.config.grids else [],
            "preprocessing": split.preprocessing,
        }

    def imported_file(self) -> Files:
        model, job = self.config.imported()[str(self.job.model)], self.job
        return self._users([model.file(job.partition or "test", str(job.split), job.external)])

    def members(self) -> Files:
        """Return the predictions of every model or, for a job of one model, of its candidates."""
        config, job = self.config, self.job
        rows = job.set if job.is_sealed else "validation"
        return [
            _LAYOUT.predictions(rows, split, model, seed)
            for split in self.splits
            for model in (config.candidates(job.model) if job.model else config.models)
            for seed in config.seeds_of(model)
        ]

    def ensembles(self, rows: str = "validation") -> Files:
        return [_LAYOUT.scored(rows, split).ensemble for split in self.splits]

    def test_ensembles(self) -> Files:
        return self.ensembles("test")

    def choices(self) -> Files:
        return [_LAYOUT.pooled_selection] if self.job.external else self.selections()

    def deciding_files(self) -> Files:
        """Return the user's files, besides the data, that decide a test set's predictions."""
        imported = [
            file
            for model in self.config.imported().values()
            for split in self.splits
            for file in (
                model.file("validation", split),
                model.file("test", split, self.job.external),
            )
        ]
        return sorted({*self._own_files(self.config.models), *self._users(imported)})

    def external_rows(self) -> dict[str, Path]:
        if not self.job.external:
            return {}
        own = _LAYOUT.external(self.job.external)
        return {"pooled": _LAYOUT.pooled_selection, "external": own.samples, "audit": own.audit}

    def opening(self) -> Files:
        return [_LAYOUT.set(self.job.set).opening] if self.job.is_sealed else []

    def looks(self) -> Files:
        return [_LAYOUT.set(self.job.set).looks] if self.job.is_sealed else []

    def metrics(self) -> Files:
        return list(dict.fromkeys(_LAYOUT.scored(self.job.set, n).metrics for n in self.splits))

    def external_audit(self) -> Files:
        return [_LAYOUT.external(self.job.external).audit] if self.job.external else []

    def trainings(self) -> dict[str, Files]:
        """Return every member's record. A grid's winner is not known yet, so all count."""
        learners = {name: as_learner(model) for name, model in self.config.trainable().items()}
        return {
            name: [
                _LAYOUT.split(split).member(model, seed) / learner.stored[key]
                for split in self.splits
                for model, learner in learners.items()
                for seed in self.config.seeds
                if key in learner.stored
            ]
            for name, key in (("runs", "run"), ("histories", "history"))
        }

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
    def _learner(self) -> Learner:
        return as_learner(self.config.model(str(self.job.model)))

    def _own_files(self, models: Iterable[str]) -> Files:
        candidates = (each for name in models for each in self.config.candidates(name))
        files = {file for each in candidates for file in self.config.model(each).files}
        return sorted(set(self._users(files, may_be_folder=True)))

    def _users(self, names: Iterable[str], *, may_be_folder: bool = False) -> Files:
        """Refuse a file that is missing, unless another rule makes it."""
        files, results = list(map(Path, names)), _LAYOUT.folder
        for path in (path for path in files if not self.is_made_by_a_rule(str(path))):
            if path.resolve().is_relative_to(results.resolve()):
                raise HeldoutError(
                    f"{path} is in {results}/, whose files a run replaces. Copy it to another "
                    "folder, and name the copy in the config."
                )
            if not (may_be_folder and path.is_dir()):
                require_file(path)
            elif results.resolve().is_relative_to(path.resolve()):
                raise HeldoutError(
                    f"watch: {path} holds {results}/, which every run changes. Narrow it."
                )
        return files


def training_rules(config: Config) -> dict[str, tuple[dict[str, str], list[str]]]:
    """Return, by the name of a rule, the files that it stores and the models that it trains."""
    rules: dict[str, tuple[dict[str, str], list[str]]] = {}
    for name, model in config.models.items():
        if isinstance(model, Learner):
            rules.setdefault(model.rule_name or f"train_{model.kind}", (model.stored, []))[
                1
            ].append(name)
    return rules


def any_of(models: Iterable[str]) -> str:
    """Return a wildcard's pattern for some models and their candidates."""
    names = "|".join(name.replace(".", "[.]") for name in sorted(models))
    return f"(?:{names or '(?!)'})(?:/[^/]+)?"
