"""Which stored results are still what the config asks for."""

from collections.abc import Iterable
from pathlib import Path

from heldout.config.models import Foreign
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.files import RESULTS, read_json, require_file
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
    trained = [name for name, m in config.all_candidates().items() if not isinstance(m, Foreign)]
    return {"train": trained, "pick_winner": [*config.grids]}.get(stage, [*config.models, *trained])


class Plan:
    def __init__(self, config: Config, scripts: Path) -> None:
        self.config = config
        self.asked: set[Path] = set()
        """The receipts of the jobs that this run's targets need."""
        self._scripts = scripts
        self._disk = Disk()

    def recipe(self, stage: str, wildcards: Wildcards) -> Recipe:
        code, libraries = code_of(stage, wildcards, self.config, self._scripts)
        return Recipe(
            stage=stage,
            wildcards=dict(wildcards),
            settings=STAGES[stage].settings(self.config, wildcards),
            code=code,
            libraries=libraries,
        )

    def ask(self, stage: str, wildcards: Wildcards) -> tuple[Path, str | None]:
        """Note that a job is needed. Return its receipt's path, and why it must run, if it must."""
        path = Path(receipt_pattern(stage).format(**wildcards))
        self.asked.add(path)
        receipt = Receipt.load(path)
        return path, self._why_stale(receipt) if receipt else NO_RECEIPT

    def are_current(self, files: Iterable[str], trail: Trail) -> bool:
        """Say whether some results, and all that they rest on, are up to date."""
        receipts, unaccounted = trail.behind(files)
        return not unaccounted and not any(map(self._why_stale, receipts))

    def _why_stale(self, receipt: Receipt) -> str | None:
        was = receipt.recipe
        if not is_configured(was, self.config):
            return "the config no longer has it"
        now = self.recipe(was.stage, was.wildcards)
        if was.settings != now.settings:
            return "its settings changed"
        if was.code != now.code:
            return "heldout's code for it changed"
        for library, version in now.libraries.items():
            if was.libraries.get(library) != version:
                return f"{library} is now {version}"
        for name in self._disk.changed(receipt.read | receipt.written):
            return f"{name} {'changed' if Path(name).exists() else 'is gone'}"
        return None
