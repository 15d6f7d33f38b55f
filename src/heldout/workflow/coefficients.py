"""Whether a study has a table of coefficients, and whose they are."""

from heldout.config.study import Config
from heldout.storage.layout import REFIT, SplitKey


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
