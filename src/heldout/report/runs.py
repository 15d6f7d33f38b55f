"""What a report reads under runs/: the networks' learning curves, and the equations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldout.config.study import Config
from heldout.config.train import Train
from heldout.ensemble.grid import Grid
from heldout.ensemble.selection import Selection
from heldout.features.preprocessing import Preprocessing, Timing
from heldout.models.equation.fitted import StoredEquation
from heldout.models.glm.fitted import StoredGlm
from heldout.models.glm.inference import GlmRun, Inference
from heldout.models.learner import NetworkRun
from heldout.storage.files import NamedFiles
from heldout.storage.layout import Layout, MemberFolder, SplitKey
from heldout.storage.parquet import read_table


@dataclass(frozen=True)
class MemberRun:
    """A member's fit. If it averages its inner folds' fits, it has one for each."""

    split: SplitKey
    seed: int
    train: Train
    """With a grid, that of the candidate that won in this split."""
    ending: NetworkRun
    history_file: Path

    def history(self) -> dict[str, list[float]]:
        columns: dict[str, list[float]] = read_table(self.history_file).to_pydict()
        return columns


def load_runs(
    config: Config, selections: Mapping[SplitKey, Selection], histories: Sequence[Path]
) -> dict[str, list[MemberRun]]:
    """Return each network's members, by split and seed. Losers of a grid are left out."""
    # Looked up, not built, so that no file is read which the rule doesn't list.
    by_folder = {path.parent: path for path in histories}

    def runs_of(model: str) -> Iterator[MemberRun]:
        for split, selection in selections.items():
            candidate = selection.winner_of(model)
            learner = config.model(candidate)
            if train := learner.training:
                for seed in config.seeds_of(model):
                    member = Layout().split(split).member(candidate, seed)
                    for fit in (fit for fit in config.design(candidate, split) if fit.is_kept):
                        history = by_folder[member.fit(fit.name).folder]
                        ending = NetworkRun.load(history.with_name("run.json"))
                        yield MemberRun(split, seed, train, ending, history)

    return {model: runs for model in config.models if (runs := list(runs_of(model)))}


def load_equations(
    selections: Mapping[SplitKey, Selection], files: Sequence[Path]
) -> dict[str, dict[SplitKey, StoredEquation]]:
    """Return each equation's fit in every split. Of a grid, it is the winner's."""
    by_folder = {path.parent: path for path in files}
    names = dict.fromkeys(MemberFolder(folder).model.partition("/")[0] for folder in by_folder)
    return {
        name: {
            split: StoredEquation.load(
                by_folder[Layout().split(split).member(selection.winner_of(name), 0).folder]
            )
            for split, selection in selections.items()
        }
        for name in names
    }


def load_glms(inputs: NamedFiles) -> dict[str, StoredGlm]:
    """Return each glm's fit on all training rows. Of a grid, it is the winner's."""
    files = _winners(inputs, "weights")
    return {name: StoredGlm.load(path).without_zeros() for name, path in files.items()}


def load_inferences(inputs: NamedFiles) -> dict[str, list[Inference]]:
    """Return those of the same fits, for each target."""
    files = _winners(inputs, "glm_runs")
    return {name: GlmRun.load(path).inferences for name, path in files.items()}


def load_timings(inputs: NamedFiles) -> dict[str, Timing]:
    files = _winners(inputs, "timings").items()
    return {name: its for name, path in files if (its := Preprocessing.load(path).timing)}


def _winners(inputs: NamedFiles, role: str) -> dict[str, Path]:
    grids = map(Grid.load, inputs("grids"))
    losers = {name for grid in grids for name in grid.candidates.keys() - {grid.winner}}
    names = {path: MemberFolder(path.parent).model for path in inputs(role)}
    return {name.partition("/")[0]: path for path, name in names.items() if name not in losers}
