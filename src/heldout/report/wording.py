"""Numbers, intervals and names, as a reader of a paper knows them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from heldout.core.added_metrics import Cut
from heldout.core.task import metric_name
from heldout.encoders import Pretrained
from heldout.evaluation.results import Metrics
from heldout.metrics.scores import Score
from heldout.phrases import counted, only_if

STEPS = np.arange(101) / 100
"""The round thresholds, at which the slider stops."""
ONE_TRY = "There was only one try."
IN_TARGET_UNITS = ("mae", "mse", "rmse")
_MAY_BE_TINY = ("log_loss", "brier_score", "average_precision")
ROLES = {"train": "training", "validation": "validation", "test": "test", "unused": "unused"}

_ALSO_CALLED = {
    "recall": "recall",
    "precision": "precision",
    "ece": "ECE",
    "mcc": "MCC",
    "npv": "NPV",
    "ipa": "IPA",
}
MEANINGS = {
    "roc_auc": (
        "the chance that a row with the outcome is ranked above one without; 0.5 is guessing"
    ),
    "average_precision": "the mean positive predictive value over all sensitivities",
    "log_loss": "how surprised the model is by the true classes; 0 is perfect",
    "brier_score": "the mean squared error of the probabilities; 0 is perfect",
    "accuracy": "the share of rows that get the right class",
    "balanced_accuracy": "the share of a class that is found, averaged over the classes",
    "recall": "the share of the rows with the outcome that are found",
    "specificity": "the share of the rows without the outcome that are cleared",
    "precision": "the share of the positive predictions that are right",
    "npv": "the share of the negative predictions that are right",
    "f1": "the harmonic mean of sensitivity and positive predictive value",
    "mcc": "the correlation of the predicted and the true classes",
    "ece": "the mean gap between predicted and observed, in 15 bins; 0 is calibrated",
    "mse": "the mean squared error",
    "spearman": "the correlation of the ranks of the predicted and the true values",
    "harrell_c": (
        "the chance that, of two rows, the one whose event comes first has the higher risk; 0.5 "
        "is guessing"
    ),
    "uno_c": "the same for events before the horizon, corrected for censoring",
    "ipa": "the share of the Brier score of a constant risk that the model removes",
    "rmse": "the root mean squared error, in the target's own units",
    "mae": "the mean absolute error, in the target's own units",
    "r2": "the share of the target's variance that is explained",
    "observed_expected": "the outcomes that occurred over those predicted; 1 is calibrated",
    "net_benefit": "true positives per row, minus false ones weighted by the threshold's odds",
    "calibration_slope": "1 if calibrated; below 1, the predictions are too extreme",
    "calibration_intercept": "0 if calibrated; above 0, the risks are too low",
}


# Numbers


def number(value: float | None, like: float | None = None) -> str:
    """Write three decimals or, for large and small values, four digits. `like` sets the size."""
    if value is None:
        return "undefined"
    size = abs(like or value)
    if size and not 1e-7 < size < 1e12:
        return f"{value:.3e}"
    decimals = 3 if 0.1 <= size < 10 or not size else 3 - math.floor(math.log10(size))
    return f"{value:z,.{max(decimals, 0)}f}"


def difference_texts(
    difference: float | None, interval: Sequence[float] | None, like: float | None
) -> tuple[str, str]:
    """Write a difference and its interval like the scores, or finer if it would round to 0."""
    size = max(map(abs, interval or [difference or 0]))
    like = min(abs(like or 1), 10 * size) or like
    return number(difference, like), " to ".join(
        apart_from_zero(end, like) for end in interval or ()
    )


def measurement(value: float, spread: float, *, is_whole: bool = False) -> str:
    """Write a column's value to the second digit of its spread. A year gets no comma."""
    size = spread or abs(value) or 1
    if not 1e-7 < size < 1e12:
        return f"{value:.3e}"
    decimals = max(1 - math.floor(math.log10(size)), int(size < 100))
    decimals = 0 if is_whole and value == round(value) else decimals
    return f"{value:z{',' * (abs(value) >= 10_000)}.{decimals}f}"


def p_text(p_value: float) -> str:
    return "< 0.001" if p_value < 0.001 else "> 0.99" if p_value > 0.99 else f"{p_value:.3f}"


def p_clause(p_value: float) -> str:
    return f"p {'= ' * (0.001 <= p_value <= 0.99)}{p_text(p_value)}"


def apart_from_zero(value: float, like: float | None) -> str:
    """Give it the decimals of `like`, or one digit if it would otherwise pass for 0."""
    text = number(value, like)
    is_rounding_error = abs(value) < 1e-9 * abs(like or 1)
    if text.strip("0.") or is_rounding_error:
        return text
    return np.format_float_positional(value, precision=1, fractional=False, trim="-")


def span(counts: Iterable[int]) -> str:
    """Return "12" or "12 to 1,400"."""
    known = sorted(set(counts))
    return f"{known[0]:,}" + only_if(len(known) > 1, f" to {known[-1]:,}")


def span_of(counts: Sequence[int], noun: str) -> str:
    """Return "1 target" or "11 to 12 targets"."""
    return f"{span(counts)} {noun}" + only_if(set(counts) != {1}, "s")


def threshold_text(threshold: float) -> str:
    """Round to four digits, or to as many as keep it from passing for a round number."""
    texts = (f"{threshold:.{digits}g}" for digits in range(4, 18))
    return next(text for text in texts if float(text) == threshold or float(text) not in STEPS)


# Scores with their intervals


@dataclass(frozen=True)
class Estimate:
    value: float | None
    interval: tuple[float, float] | None
    like: float | None
    """A number whose size sets the decimals."""

    @property
    def text(self) -> str:
        return number(self.value, self.like)

    @property
    def uncertainty(self) -> str:
        """An end is never rounded to 0, since its side of 0 can decide a verdict."""
        return " to ".join(apart_from_zero(end, self.like) for end in self.interval or ())

    @property
    def in_full(self) -> str:
        return self.text + only_if(self.interval, f" ({self.uncertainty})")

    @property
    def excludes_zero(self) -> bool:
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]


def estimate(score: Score, metric: str, like: float | None = None) -> Estimate:
    """A rate that is stored as 0 for want of a denominator is shown as undefined."""
    value = None if metric in score.undefined else score.metrics.get(metric)
    interval = None if value is None else score.intervals.get(metric)
    return Estimate(value, interval, like or _size(metric, value))


def _size(metric: str, value: float | None) -> float | None:
    if metric in IN_TARGET_UNITS or not (metric in MEANINGS or Cut.named(metric)):
        return value
    return 10 * value if metric in _MAY_BE_TINY and value and value < 0.01 else 1.0


def gap(first: Estimate, second: Estimate) -> Estimate:
    """Return `first` minus `second`, for scores of different rows.

    The interval is Newcombe's: the two scores' own margins, added in squares.
    """
    if first.value is None or second.value is None:
        return Estimate(None, None, first.like)
    difference, interval = first.value - second.value, None
    if first.interval and second.interval:
        below = math.hypot(first.value - first.interval[0], second.interval[1] - second.value)
        above = math.hypot(first.interval[1] - first.value, second.value - second.interval[0])
        interval = difference - below, difference + above
    return Estimate(difference, interval, first.like)


# Names


def metric_title(metric: str) -> str:
    return capital(metric_name(metric))


def full_title(metric: str) -> str:
    return metric_title(metric) + (f" ({_ALSO_CALLED[metric]})" if metric in _ALSO_CALLED else "")


def source_of(encoder: Pretrained) -> str:
    """Go on from its name."""
    source = f"at revision {encoder.revision}" if encoder.revision else "from a folder"
    return f"{source} (SHA-256 of its files: {encoder.sha256[:16]})"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, leave the other letters alone."""
    return text[:1].upper() + text[1:]


def with_article(name: str, article: str = "The") -> str:
    """Put an article before a metric's name, unless it starts with a person's."""
    return name if "'s " in name else f"{article} {name}"


# Copies


def without_copies(metrics: Metrics) -> Iterator[str]:
    """Give the score of the other rows, if some have a copy among those that made the model."""
    if (rest := metrics.without_copies) is None:
        return
    score = estimate(rest, metrics.metric, estimate(metrics.ensemble, metrics.metric).like)
    interval = only_if(score.interval, f" (95% interval {score.uncertainty})")
    how = only_if(metrics.splits > 1, ", with all splits taken together")
    how += only_if(metrics.ensemble_uncorrected, " and no correction for tries")
    yield (
        f"Without the {counted(metrics.samples - rest.samples, 'row that has', 'rows that have')} "
        f"a copy among those that made the model, the {metric_name(metrics.metric)} is "
        + ("undefined." if score.value is None else f"{score.text}{interval}{how}.")
    )


# Tries


def about_tries(metrics: Metrics) -> str:
    """Say how many tries lie behind a test score, and what was done about them."""
    count, missed = metrics.tries_recorded, metrics.tries_uncorrected
    if metrics.partition != "test" or metrics.is_published:
        return ""
    if metrics.tries == 1:
        return ONE_TRY
    if count < 2:
        so = only_if(metrics.lacks_a_correction, ", so the score is uncorrected for them")
        return f"The number of earlier tries is unknown, because they were not recorded{so}."
    tries = f"{count:,} tries" + only_if(not metrics.tries, " (and an unknown number before them)")
    why = metrics.why_uncorrected
    if plain := metrics.ensemble_uncorrected:
        but = only_if(missed, f" It remains uncorrected for {missed:,} of them, {why}.")
        was, now = (estimate(its, metrics.metric).text for its in (plain, metrics.ensemble))
        effect = (
            "which made no difference" if was == now else f"and was {was} before that correction"
        )
        return f"The score is corrected for the choice among {tries}, {effect}.{but}"
    if not missed:
        sealed = ", and these test rows had no part in choosing among them"
        return f"There were {tries}{only_if(metrics.independent, sealed)}."
    return (
        f"There were {tries}, and the score may be optimistic: it is uncorrected for {missed:,} of "
        f"them, {why}."
    )
