"""Which stored results are still what the config asks for."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from heldout.config.models import ImportedPredictions
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.storage.files import RESULTS, read_json, require_file
from heldout.storage.provenance import versions
from heldout.workflow.receipts import RECEIPTS, Disk, Receipt, Recipe, Trail
from heldout.workflow.scope import code_of
from heldout.workflow.settings import Wildcards
from heldout.workflow.stages import STAGES

SPLIT_LIST = RESULTS / "left_out.json"
NO_RECEIPT = "it has no receipt"


def receipt_pattern(stage: str) -> str:
    return f"{RECEIPTS}/{stage}{STAGES[stage].job}.json"


def log_pattern(stage: str) -> str:
    return f"logs/{stage}{STAGES[stage].job}.log"


def check_user_file(path: Path, *, may_be_folder: bool = False) -> None:
    if path.resolve().is_relative_to(RESULTS.resolve()):
        raise HeldoutError(
            f"{path} is in {RESULTS}/, whose files a run replaces. Copy it to another folder, "
            "and name the copy in the config."
        )
    if not (may_be_folder and path.is_dir()):
        require_file(path)
    elif RESULTS.resolve().is_relative_to(path.resolve()):
        raise HeldoutError(f"watch: {path} holds {RESULTS}/, which every run changes. Narrow it.")


def splits_of(config: Config) -> range:
    """Return the splits' numbers. Under `leave_out`, the stage `list_splits` must have run."""
    split = config.split
    if split.method == "leave_out":
        return range(len(read_json(SPLIT_LIST)["values"]) if SPLIT_LIST.exists() else 0)
    return range(split.folds or split.repeats)


def is_configured(recipe: Recipe, config: Config) -> bool:
    """Say whether the config still has a job's stage, split, model, seed and external set."""
    job = recipe.wildcards
    optional = {
        "list_splits": config.split.method == "leave_out",
        "prepare": config.trains,
        "pool_folds": config.split.has_folds,
        "pool_selections": bool(config.data.external),
    }
    return (
        optional.get(recipe.stage, recipe.stage in STAGES)
        and ("split" not in job or int(job["split"]) in splits_of(config))
        and ("model" not in job or job["model"] in _models_in(recipe.stage, config))
        and ("seed" not in job or int(job["seed"]) in config.seeds_of(job["model"]))
        and ("name" not in job or job["name"] in config.data.external)
    )


def _models_in(stage: str, config: Config) -> list[str]:
    trained = [
        name
        for name, m in config.all_candidates().items()
        if not isinstance(m, ImportedPredictions)
    ]
    return {"train": trained, "pick_winner": [*config.grids]}.get(stage, [*config.models, *trained])


class Plan:
    def __init__(self, config: Config, scripts: Path, deployment: Collection[str] = ()) -> None:
        """`deployment` is what Snakemake gives jobs their software with, such as conda."""
        self.config = config
        self.asked: set[Path] = set()
        """The receipts of the jobs that this run's targets need."""
        self._scripts, self._deployment = scripts, set(deployment)
        self._disk = Disk()

    def recipe(self, stage: str, wildcards: Wildcards) -> Recipe:
        code, libraries, _ = code_of(stage, wildcards, self.config, self._scripts)
        return Recipe(
            stage=stage,
            wildcards=dict(wildcards),
            settings=STAGES[stage].settings(self.config, wildcards),
            code=code,
            libraries=dict.fromkeys(libraries, ""),
        )

    def modules(self, recipe: Recipe) -> list[str]:
        return code_of(recipe.stage, recipe.wildcards, self.config, self._scripts)[2]

    def why_run(self, path: Path, inputs: Mapping[str, list[str]]) -> str | None:
        """Say why the job with this receipt and these inputs must run, if it must."""
        if not (receipt := Receipt.load(path)):
            return NO_RECEIPT
        is_same_job = receipt.inputs == inputs
        return self._why_stale(receipt) or (None if is_same_job else "its list of inputs changed")

    def why_stale(self, files: Iterable[str], trail: Trail) -> str | None:
        """Say why some results, or any that they rest on, are out of date, if they are."""
        receipts, unaccounted = trail.upstream_of(files)
        for name in unaccounted:
            return f"{name} has no receipt"
        return next(filter(None, map(self._why_stale, reversed(receipts))), None)

    def _why_stale(self, receipt: Receipt) -> str | None:
        was = receipt.recipe
        if not is_configured(was, self.config):
            return "the config no longer has it"
        now = self.recipe(was.stage, was.wildcards)
        if was.settings != now.settings:
            return f"the settings of {was.stage} changed"
        if was.code != now.code:
            return f"heldout's code for {was.stage} changed"
        for library, version in self._versions_for(receipt).items():
            if was.libraries[library] != version:
                return f"{library} is now {version}"
        for name in self._disk.changed_since(receipt):
            return f"{name} {'changed' if Path(name).exists() else 'is gone'}"
        return None

    def _versions_for(self, receipt: Receipt) -> dict[str, str]:
        """Return the versions that a job would get now, as far as they can be seen from here."""
        if not self._deployment:
            return versions(receipt.recipe.libraries)
        is_visible = self._deployment == {"conda"} and receipt.site_packages
        return versions(receipt.recipe.libraries, receipt.site_packages) if is_visible else {}
