"""What a config asks for: which jobs there are, and the recipe of each."""

import sysconfig
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path

from heldout.config.models import Trainable
from heldout.config.source import ConfigSource
from heldout.config.stages import has_importance
from heldout.config.study import Config
from heldout.storage.files import read_json
from heldout.storage.layout import REFIT, JobKey, Layout, SplitKey
from heldout.storage.records import LIBRARIES, versions
from heldout.study.receipts import Receipt, Recipe
from heldout.study.sources import Sources
from heldout.study.stages import STAGES, code_of

_EXPLAINING = ("permute_columns", "rank_columns", "vary_columns", "explain")


def glms_of(config: Config) -> list[str]:
    return [name for name, model in config.models.items() if model.kind == "glm"]


def coefficients_split(config: Config) -> SplitKey | None:
    """Return the refit or the only split. Several splits alone have no one model to describe."""
    if not glms_of(config) or (config.split.is_several and not config.split.refit):
        return None
    return REFIT if config.split.refit else 0


def has_coefficients(config: Config, *, is_final: bool) -> bool:
    split = coefficients_split(config)
    return split is not None and (is_final or split != REFIT or config.split.refits_before_final)


def selecting_models(config: Config) -> list[str]:
    """Return the models with a screen or a lasso, in any of their candidates."""
    return [
        name
        for name in config.models
        for variants in [config.variants([name])]
        if any(getattr(its, "screen", None) or getattr(its, "lasso_share", 0) for its in variants)
    ]


def gathered(config: Config, partition: str) -> list[str]:
    """Return the models that have predicted a partition before it is scored.

    Training predicts the validation rows, and each try predicts the outer folds.
    """
    names = config.models if partition == "validation" else config.kept_for_tries
    return [name for name in names if isinstance(config.models[name], Trainable)]


def splits_of(config: Config, layout: Layout) -> range:
    """Return the splits' numbers. Under `leave_out`, the stage `list_splits` must have run."""
    split = config.split
    if split.method == "leave_out":
        return range(len(read_json(layout.left_out)["values"]) if layout.left_out.exists() else 0)
    return range(split.count)


def is_configured(recipe: Recipe, config: Config, layout: Layout) -> bool:
    """Say whether the config still has a job's stage, split, model, seed and external set."""
    job, split = recipe.wildcards, config.split
    optional = {
        "list_splits": split.method == "leave_out",
        "list_coefficients": has_coefficients(config, is_final=True),
        "list_selected": recipe.stage == "list_selected" and selecting_models(config),
        "fetch_encoder": job.encoder in config.encoders,
        **dict.fromkeys(
            ["embed", "embed_external"], job.encoder and config.embedded_by(job.encoder)
        ),
        "prepare": config.trains,
        "train": config.trains,
        "write_model": split.is_none,
        "gather_predictions": recipe.stage == "gather_predictions" and gathered(config, job.set),
        "keep_try": not split.is_none,
        "show_examples": config.data.text or config.data.images,
        "pool_folds": split.has_folds,
        "pool_metrics": split.is_several,
        "pool_selections": bool(split.is_several or config.data.external)
        and not (split.refit or split.is_none),
        **dict.fromkeys(_EXPLAINING, has_importance(config, job)),
    }
    # With a refit, it alone predicts the external sets.
    splits = [] if job.external and split.refit else splits_of(config, layout)
    return (
        bool(optional.get(recipe.stage, recipe.stage in STAGES))
        and not (split.is_none and job.partition == "validation")
        and (job.split is None or job.split in splits or (job.split == REFIT and split.refit))
        and (job.model is None or _has_model(config, recipe.stage, job.model))
        and (job.seed is None or job.seed in config.seeds_of(str(job.model)))
        and (job.external is None or job.external in config.data.external)
    )


def _has_model(config: Config, stage: str, name: str) -> bool:
    owner = name.partition("/")[0]
    is_candidate = owner in config.models and name in config.candidates(owner)
    by_stage = {
        "train": is_candidate and isinstance(config.model(name), Trainable),
        "write_model": isinstance(config.models.get(name), Trainable),
        "score_column": name in config.column_scores(),
        "import_predictions": name in config.imported(),
        "predict_folds": name in config.kept_for_tries,
        "pick_winner": name in config.grids,
        "permute_columns": isinstance(config.models.get(name), Trainable),
        "vary_columns": isinstance(config.models.get(name), Trainable)
        and name in config.in_the_ensemble,
    }
    return by_stage.get(stage, is_candidate or name in config.models)


class Plan:
    def __init__(
        self, config: Config, layout: Layout, scripts: Path, deployment: Collection[str] = ()
    ) -> None:
        """`deployment` is what Snakemake gives jobs their software with, such as conda."""
        self.config, self.layout = config, layout
        self.source = ConfigSource()
        """The files that the config was read from."""
        self.reported: set[str] = set()
        """The sets whose reports this run's targets need."""
        self._scripts, self.deployment = scripts, set(deployment)
        self.is_anothers: Callable[[str], bool] = lambda name: False
        """Says whether a file may be gone, or have no receipt, because another rule makes it."""
        # A run asks for each job's several times, and the config can't change within it.
        self.code, self.recipe = cache(self._code), cache(self._recipe)

    def _code(self, stage: str, job: JobKey) -> Sources:
        return code_of(stage, job, self.config, self._scripts)

    def _recipe(self, stage: str, job: JobKey) -> Recipe:
        code = self.code(stage, job)
        imported = {name.partition(".")[0] for name in code.modules}
        libraries = imported.intersection(LIBRARIES)
        if "transformers" in imported:  # It prepares its inputs with these.
            libraries |= {"PIL", "tokenizers"}
        if self.config.data.images:  # Other studies only import it.
            libraries |= imported & {"PIL"}
        if job.model and job.seed is not None:
            libraries.update(self.config.model(job.model).libraries)
        return Recipe(
            stage=stage,
            wildcards=job,
            settings=STAGES[stage].settings.for_job(self.config, job).model_dump(mode="json"),
            code=code.digest,
            libraries=dict.fromkeys(sorted(libraries), ""),
        )

    def versions_for(self, receipt: Receipt) -> dict[str, str]:
        """Return the versions that a job would get now. Those in a container can't be seen."""
        is_elsewhere = self.deployment and receipt.site_packages != sysconfig.get_path("purelib")
        return versions(receipt.recipe.libraries, receipt.site_packages if is_elsewhere else None)
