"""model.json: the ensemble as one predictor, which is a tree.

    Average of the splits, if there are several
      Calibrated
        Average of the models
          Average of a model's seeds
            Member, whose predictions the study also stores
              Average of its fits: those of inner folds, and of a search's trials
                Fit

Every node predicts. `predict` starts from the fits, and `combine` from the members' predictions.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Literal, NoReturn, Self, TypeVar

import pyarrow as pa
from pydantic import Field

from heldout.config.kinds import class_of
from heldout.config.models import Columns
from heldout.config.stages import Trained
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import Identified, Predictions
from heldout.core.task import Threshold
from heldout.ensemble.calibration import Calibration
from heldout.ensemble.conformal import Conformal
from heldout.ensemble.grid import Grid
from heldout.ensemble.members import ByMember, MemberKey, weighted
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing, Timing
from heldout.models.derived import Deriver
from heldout.models.hazards import risks_of
from heldout.models.learner import Predictor
from heldout.phrases import quoted
from heldout.storage.files import NamedFiles
from heldout.storage.layout import JobKey, Layout, SplitKey
from heldout.storage.parquet import write_table
from heldout.storage.records import Provenance, Record, Stored

_RESULTS = Layout().folder
N = TypeVar("N", bound="Node")
OfFit = Callable[["Fit"], Predictions]


@dataclass(frozen=True)
class LoadedFit:
    """A fit in memory. It refuses predictions that can't be right."""

    predictor: Predictor
    columns: list[str]
    """The table's columns that it uses."""
    file: Path
    with_derived: Callable[[pa.Table], pa.Table]
    """Adds the numbers that it takes in place of text and images."""
    timing: Timing | None = None

    def predict(self, rows: pa.Table, how: str = "") -> Predictions:
        predictions = risks_of(self.predictor.predict(self.with_derived(rows)), self.timing)
        Identified(rows[SAMPLE_ID], predictions, f"What {self.file} predicts{how}").check_values()
        return predictions


@dataclass(frozen=True)
class Loader:
    """Where the fits' files are, and what computes with them."""

    folder: Path = _RESULTS
    device: str = "cpu"
    threads: int = 1
    uses_cache: bool = True
    """Whether the rows are the study's, whose embeddings are stored."""

    @cached_property
    def deriver(self) -> Deriver:
        return Deriver(self.folder, self.device, self.threads, self.uses_cache)

    def __call__(self, fit: "Fit") -> LoadedFit:
        whole, file = Preprocessing.load(self.folder / fit.preprocessing), self.folder / fit.weights
        own, kind = whole.for_model(fit.columns), class_of(fit.kind)
        predictor = kind.load_predictor(file, own, self.device, self.threads)
        columns, with_derived = kind.columns_read(predictor, own), self.deriver.added_to
        return LoadedFit(predictor, columns, file, partial(with_derived, own), own.timing)


_FROM_RESULTS = Loader()


class Node(Record):
    def predict(
        self, rows: pa.Table, load: Callable[["Fit"], Predictor] = _FROM_RESULTS
    ) -> Predictions:
        """Predict typed rows. Each fit is loaded when its turn comes, and then dropped."""
        return self.evaluate(lambda fit: load(fit).predict(rows), {})

    def combine(self, members: ByMember) -> Predictions:
        """Predict the rows that the members have already predicted. No fit is loaded."""
        return self.evaluate(_never_loaded, members)

    @abstractmethod
    def evaluate(self, of_fit: OfFit, known: ByMember) -> Predictions:
        """Go down to the members that are `known`, and elsewhere to the fits."""

    def children(self) -> Iterable["Node"]:
        return ()

    def each(self, kind: type[N]) -> Iterator[N]:
        """Yield the nodes of one kind, from this one down."""
        if isinstance(self, kind):
            yield self
        for child in self.children():
            yield from child.each(kind)

    def members_of(self, job: JobKey) -> Iterator["Member"]:
        """Yield those with a job's model and seed."""
        return (its for its in self.each(Member) if (its.model, its.seed) == (job.model, job.seed))

    def pruned(self, keep: Collection[str] = ()) -> Self:
        """Return it without the models that have no weight, other than those in `keep`."""
        return self

    def only(self, model: str) -> Self:
        """Give one model all the weight. The ensemble's calibration is not that model's."""
        return self


class Fit(Node):
    """What a learner stored. Its paths start at a study's results/, or at an export's fits/."""

    node: Literal["fit"] = "fit"
    kind: str
    weights: str
    preprocessing: str
    columns: Columns = Columns()
    kept: list[str] | None = None
    """If its model has a `screen`: the only columns of the table that it uses."""

    @property
    def files(self) -> tuple[str, str]:
        return self.weights, self.preprocessing

    def evaluate(self, of_fit: OfFit, known: ByMember) -> Predictions:
        return of_fit(self)


class Average(Node):
    node: Literal["average"] = "average"
    over: Literal["fits", "seeds", "models", "splits"]
    weights: dict[str, float]
    parts: dict[str, "Tree"]

    @classmethod
    def equal(cls, over: Literal["fits", "seeds", "splits"], parts: Mapping[str, "Tree"]) -> Self:
        return cls(over=over, weights=dict.fromkeys(parts, 1.0), parts=dict(parts))

    def evaluate(self, of_fit: OfFit, known: ByMember) -> Predictions:
        used = (name for name, weight in self.weights.items() if weight)
        return weighted({n: self.parts[n].evaluate(of_fit, known) for n in used}, self.weights)

    def children(self) -> Iterable[Node]:
        return self.parts.values()

    def pruned(self, keep: Collection[str] = ()) -> Self:
        weights = {name: weight for name, weight in self.weights.items() if weight or name in keep}
        parts = {name: part.pruned(keep) for name, part in self.parts.items() if name in weights}
        return self.model_copy(update={"weights": weights, "parts": parts})

    def only(self, model: str) -> Self:
        weights = {model: 1.0} if self.over == "models" else self.weights
        parts = {name: self.parts[name].only(model) for name in weights}
        return self.model_copy(update={"weights": weights, "parts": parts})


class Calibrated(Node):
    node: Literal["calibrated"] = "calibrated"
    calibration: Calibration
    predictor: "Tree"

    def evaluate(self, of_fit: OfFit, known: ByMember) -> Predictions:
        return self.calibration.apply(self.predictor.evaluate(of_fit, known))

    def children(self) -> Iterable[Node]:
        return [self.predictor]

    def pruned(self, keep: Collection[str] = ()) -> Self:
        return self.model_copy(update={"predictor": self.predictor.pruned(keep)})

    def only(self, model: str) -> Self:
        return type(self)(calibration=Calibration(), predictor=self.predictor.only(model))


class Member(Node):
    """One model with one seed in one split."""

    node: Literal["member"] = "member"
    split: SplitKey
    model: str
    seed: int
    fits: Average | None = None
    """None for another tool's predictions and for a column of scores, which are only stored."""

    @property
    def key(self) -> MemberKey:
        return MemberKey(self.split, self.model, self.seed)

    def trained(self) -> Average:
        if self.fits is None:
            raise HeldoutError(
                f"The model {quoted(self.model)} is another tool's predictions, so heldout "
                "can't apply it to new rows. Give it weight 0 in select.weights."
            )
        return self.fits

    def evaluate(self, of_fit: OfFit, known: ByMember) -> Predictions:
        return known[self.key] if self.key in known else self.trained().evaluate(of_fit, known)

    def children(self) -> Iterable[Node]:
        return [self.fits] if self.fits else []


Tree = Annotated[Fit | Average | Calibrated | Member, Field(discriminator="node")]


class Ensemble(Stored):
    """The predictor, with the choices that turn its predictions into decisions and regions."""

    predictor: Tree
    threshold: Threshold
    conformal: Conformal | None = None

    def member(self, key: MemberKey) -> Member:
        (found,) = (member for member in self.predictor.each(Member) if member.key == key)
        return found

    def model_weights(self) -> dict[str, float]:
        """Return each model's weight, averaged over the splits."""
        splits = [its.weights for its in self.predictor.each(Average) if its.over == "models"]
        names = dict.fromkeys(name for weights in splits for name in weights)
        return {name: sum(its.get(name, 0) for its in splits) / len(splits) for name in names}

    def table_of(self, ids: pa.ChunkedArray, predictions: Predictions) -> pa.Table:
        """Return its predictions as a table, with any conformal ranges or sets."""
        table = predictions.to_table(ids)
        return self.conformal.added_to(table, predictions) if self.conformal else table

    def save_predictions(
        self, path: Path, ids: pa.ChunkedArray, predictions: Predictions, made: Provenance
    ) -> None:
        header = predictions.task.header() | {"provenance": made}
        write_table(path, self.table_of(ids, predictions), header)


class StoredFits:
    """The fits among a job's files."""

    def __init__(self, inputs: NamedFiles, trained: Mapping[str, Trained]) -> None:
        self._by_member: dict[MemberKey, dict[str, Fit]] = {}
        for weights, preprocessing in zip(inputs("weights"), inputs("preprocessing"), strict=True):
            key = MemberKey.owning(weights)
            model, kept = trained[key.model], None
            if model.screen:
                kept = Preprocessing.load(preprocessing).for_model(model.columns).sources
            folder = Layout().split(key.split).member(key.model, key.seed).folder
            name = str(key.model / weights.parent.relative_to(folder))
            self._by_member.setdefault(key, {})[name] = Fit(
                weights=str(weights.relative_to(_RESULTS)),
                preprocessing=str(preprocessing.relative_to(_RESULTS)),
                kind=model.kind,
                columns=model.columns,
                kept=kept,
            )

    def member(self, key: MemberKey, grid: Grid | None) -> Member:
        """With a grid, only the fits of its choice count."""
        fits, shares = dict[str, Tree](), dict[str, float]()
        for candidate, share in (grid.chosen if grid else {key.model: 1.0}).items():
            fits |= (own := self._by_member.get(key._replace(model=candidate), {}))
            shares |= dict.fromkeys(own, share)
        mean = Average(over="fits", weights=shares, parts=fits) if fits else None
        return Member(**key._asdict(), fits=mean)


def kept_by_screens(fits: Iterable[Fit]) -> set[str] | None:
    """Return the columns that any of them uses, if every one was screened."""
    kept = [fit.kept for fit in fits]
    return {name for its in kept for name in its or ()} if kept and None not in kept else None


def _never_loaded(fit: Fit) -> NoReturn:
    raise LookupError(f"The member of {fit.weights} has weight, and its predictions are missing.")
