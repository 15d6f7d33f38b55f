"""Names as a reader of a paper knows them."""

from heldout.tasks.metric_names import metric_name, mode_of

ROLES = {"train": "training", "validation": "validation", "test": "test", "unused": "unused"}


def metric_title(metric: str) -> str:
    return capital(metric_name(metric))


def direction(metric: str) -> str:
    return "higher is better" if mode_of(metric) == "max" else "lower is better"


def capital(text: str) -> str:
    """Unlike `str.capitalize`, leave the other letters alone."""
    return text[:1].upper() + text[1:]
