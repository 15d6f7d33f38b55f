"""How often each column was kept, by a model's screen or by its lasso."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldout.ensemble.predictor import Ensemble, Fit, Member
from heldout.models.glm.fitted import StoredGlm
from heldout.storage.files import NamedFiles
from heldout.storage.layout import Layout


@dataclass(frozen=True)
class Signature:
    fits: int
    kept: dict[str, int]
    """In how many of the fits, from the most down. A column that none kept is here only if the
    refit has it."""
    in_refit: frozenset[str] | None


def load_signatures(inputs: NamedFiles) -> dict[str, Signature]:
    """Return those of the models that select columns. Of a grid, each split's choice counts."""
    refit, found = _kept_by_each_fit(inputs("selecting_refit"), inputs), {}
    for model, fits in _kept_by_each_fit(inputs("selecting_models"), inputs).items():
        counts = Counter(column for columns in fits for column in columns)
        final = frozenset[str]().union(*refit[model]) if model in refit else None
        columns = sorted(counts.keys() | (final or ()), key=lambda name: (-counts[name], name))
        found[model] = Signature(len(fits), {name: counts[name] for name in columns}, final)
    return found


def _kept_by_each_fit(models: Sequence[Path], inputs: NamedFiles) -> dict[str, list[list[str]]]:
    """A seed changes no selection, so each model counts with one."""
    found, seeds = defaultdict(list), dict[str, int]()
    for member in (its for path in models for its in Ensemble.load(path).predictor.each(Member)):
        if seeds.setdefault(member.model, member.seed) == member.seed:
            for fit in member.each(Fit):
                for columns in _kept_by(fit, inputs("selecting_glms")):
                    found[member.model].append(columns)
    return found


def _kept_by(fit: Fit, glms: Sequence[Path]) -> Iterator[list[str]]:
    if (path := Layout().folder / fit.weights) in glms:
        glm = StoredGlm.load(path)
        terms = glm.without_zeros().coefficients
        yield list(dict.fromkeys(term.column for term in terms if term.column))
    elif fit.kept is not None:
        yield fit.kept
