"""A task's words in the report, and the metrics that its tables show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Terms:
    beside_the_headline: tuple[str, ...]
    """The metrics in the table of models."""
    per_part: tuple[str, ...]
    """The metrics of each class or target."""
    target: str
    """Describes a single target, from its `name`, `positive` class and count of `classes`."""
    baseline: str
    error: str
    prediction: str = "Prediction"
    reliability_axes: tuple[str, str] = ("", "")
    means_note: str = ""
    zeros_note: str = ""
    labels_note: str = ""


ZEROS = "A precision, recall or F1 with a zero denominator is reported as 0."
