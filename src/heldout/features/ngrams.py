"""Free text as a score: a ridge regression of the outcome on the TF-IDF of its n-grams.

A text has too many n-grams for trees or a small network, so every kind of model gets the score
instead. As in target encoding, a training row's score comes from the folds that lack that row.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from heldout.core.arrays import Floats, Integers
from heldout.core.disclosure import FEWEST_ROWS
from heldout.core.outcome import Outcome
from heldout.core.task import Task
from heldout.features.preprocessing import Ngrams

MAX_CHARACTERS = 20_000
_MAX_TERMS = 50_000
_MANY_GROUPS = 20
_FOLDS = 5
_PENALTY = 3.0
_BATCH = 4096

Matrix = Any
"""A sparse array, with a row for each text."""


def fit_ngrams(
    texts: pa.ChunkedArray, outcome: Outcome, task: Task, groups: Integers
) -> tuple[Ngrams, Floats]:
    """Return the mean of the folds' models, and each row's scores from the fold that lacks it."""
    cells, targets = _cells(texts), _targets(outcome, task)
    codes = np.unique(groups if np.ptp(groups) else range(len(groups)), return_inverse=True)[1]
    # Many groups may be people. A few are sites, and few terms would be common to five of them.
    sources = codes if codes.max() + 1 >= _MANY_GROUPS else np.arange(len(codes))
    words, of_words = _common(*_words(cells), sources)
    pieces, of_pieces = _common(*_pieces(cells), sources)
    counts = sparse.hstack([of_words, of_pieces], format="csr")
    idf = (1 + np.log((1 + len(cells)) / (1 + _rows_with(counts)))).astype("<f4")
    inputs = _tfidf(counts, idf, len(words))

    folds = np.random.default_rng(0).permutation(codes.max() + 1)[codes] % _FOLDS
    scores, models = np.zeros(targets.shape), []
    for own in (folds == fold for fold in np.unique(folds)):
        models.append(weights := _ridge(inputs[~own], targets[~own], outcome[~own].fit_weights))
        scores[own] = weights[0] + inputs[own] @ weights[1:]
    mean = np.mean(models, axis=0).astype("<f4")
    terms = {"words": "\n".join(words), "pieces": "\n".join(pieces)}
    return Ngrams(**terms, idf=idf.tobytes(), weights=mean.tobytes()), scores


def ngram_scores(ngrams: Ngrams, texts: pa.ChunkedArray) -> Floats:
    words, pieces = (list(filter(None, its.split("\n"))) for its in (ngrams.words, ngrams.pieces))
    idf = np.frombuffer(ngrams.idf, "<f4")
    weights = np.frombuffer(ngrams.weights, "<f4").reshape(1 + len(idf), -1).astype(np.float64)
    distinct = pc.unique(texts)  # Permutation importance asks for each text many times.
    scores = np.empty((len(distinct), weights.shape[1]))
    for start in range(0, len(distinct), _BATCH):
        cells = _cells(distinct.slice(start, _BATCH))
        counts = sparse.hstack([_words(cells, words)[1], _pieces(cells, pieces)[1]], format="csr")
        scores[start : start + _BATCH] = weights[0] + _tfidf(counts, idf, len(words)) @ weights[1:]
    rows: Integers = np.asarray(pc.index_in(texts, distinct, skip_nulls=False))
    return scores[rows]


def _cells(texts: pa.ChunkedArray) -> list[str]:
    start = pc.utf8_slice_codeunits(texts.fill_null(""), 0, MAX_CHARACTERS)
    cells: list[str] = pc.utf8_normalize(start, "NFKC").to_pylist()
    return cells


def _counted(cells: list[str], known: list[str] | None, **how: object) -> tuple[list[str], Matrix]:
    """Count the `known` terms, or else all."""
    if known == [] or not (known or any(map(str.strip, cells))) or not cells:
        return known or [], sparse.csr_array((len(cells), len(known or [])), dtype=np.float32)
    counter = CountVectorizer(vocabulary=known, dtype=np.float32, **how)
    counts = sparse.csr_array(counter.fit_transform(cells))
    return known or counter.get_feature_names_out().tolist(), counts


def _words(cells: list[str], known: list[str] | None = None) -> tuple[list[str], Matrix]:
    """Words and pairs of words. A mark such as ! counts as a word."""
    return _counted(cells, known, token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2))


def _pieces(cells: list[str], known: list[str] | None = None) -> tuple[list[str], Matrix]:
    """Runs of two to five characters, which also serve scripts without spaces."""
    # No run spans a space, so each distinct token needs to be cut up only once.
    tokens, of_tokens = _counted(cells, None, token_pattern=r"\S+")
    pieces, in_tokens = _counted(tokens, known, analyzer="char_wb", ngram_range=(2, 5))
    return pieces, of_tokens @ in_tokens


def _common(terms: list[str], counts: Matrix, sources: Integers) -> tuple[list[str], Matrix]:
    """A term of only a few rows or groups predicts little, and could identify them."""
    of_sources = sparse.csr_array((np.ones(len(sources), "f4"), (sources, range(len(sources)))))
    rows = _rows_with(of_sources @ counts)
    commonest = np.argsort(-rows, kind="stable")[:_MAX_TERMS]
    kept = np.sort(commonest[rows[commonest] >= FEWEST_ROWS])
    return [terms[at] for at in kept], counts[:, kept]


def _rows_with(counts: Matrix) -> Integers:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def _tfidf(counts: Matrix, idf: Floats, words: int) -> Matrix:
    """The words and the pieces of a text each get half of its length, which is 1."""
    values = counts.astype(np.float64)
    values.data = (1 + np.log(values.data)) * idf[values.indices]
    halves = (values[:, :words], values[:, words:])
    scaled = [normalize(half) if half.nnz else half for half in halves]
    return sparse.csr_array(sparse.hstack(scaled, format="csr") / np.sqrt(2))


def _targets(outcome: Outcome, task: Task) -> Floats:
    """Return a centred column for each output. A blank label is the mean."""
    counts = outcome.scaled_weights
    if task.has_an_output_per_class:
        values = (outcome.columns == np.arange(task.n_outputs)).astype(np.float64)
    elif task.has_events:  # The events beyond those expected, which are martingale residuals.
        exposed = task.for_training(outcome, outcome)
        rate = (counts * exposed.had_event).sum() / (counts * exposed.values).sum()
        values = exposed.had_event[:, None] - rate * exposed.columns
    else:
        values = outcome.columns
    known = np.ma.masked_invalid(values)
    centred = known - np.ma.average(known, axis=0, weights=outcome.fit_weights)
    variance = np.ma.average(centred * centred, axis=0, weights=outcome.fit_weights)
    # A weighted mean is rounded, which would give a constant column a spread.
    return np.asarray((centred / np.ma.sqrt(variance * (known.ptp(axis=0) > 0))).filled(0))


def _ridge(inputs: Matrix, targets: Floats, counts: Floats | None) -> Floats:
    """Return the intercept and the weights. Scores average 0, so that none gives its fold away."""
    weights = np.zeros((1 + inputs.shape[1], targets.shape[1]))
    if not inputs.nnz or not np.ptp(targets, axis=0).any():
        return weights
    # Terms that go with the outcome are penalised less, as in Wang and Manning's NBSVM (2012).
    centred = targets - np.average(targets, axis=0, weights=counts)
    counted = inputs if counts is None else sparse.csr_array(inputs * counts[:, None])
    squares = (inputs.power(2) if counts is None else counted * inputs).sum(axis=0)
    relevance = np.linalg.norm(counted.T @ centred, axis=1) / np.sqrt(squares.clip(min=1e-12))
    if not relevance.any():
        return weights
    scales = np.sqrt(relevance * len(targets) / (relevance @ squares))
    ridge = Ridge(_PENALTY, solver="sparse_cg")
    ridge.fit(sparse.csr_array(inputs * scales), centred, counts)
    weights[0], weights[1:] = ridge.intercept_, scales[:, None] * np.atleast_2d(ridge.coef_).T
    return weights
