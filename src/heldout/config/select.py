"""The `select` section: the choices that are fitted on validation data."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, field_validator

from heldout.config.base import Keyword, Name, Nullable, Number, Section, one_of

Probability = Annotated[Number, Field(ge=0, le=1)]
Floor = Annotated[
    dict[Keyword[Literal["recall", "precision", "specificity"]], Probability],
    Field(min_length=1, max_length=1),
]
Costs = Annotated[
    dict[Keyword[Literal["false_positive", "false_negative"]], Annotated[Number, Field(gt=0)]],
    Field(min_length=2),
]
LeastCost = Annotated[dict[Keyword[Literal["costs"]], Costs], Field(min_length=1)]
ThresholdRule = Probability | Keyword[Literal["f1", "youden"]] | Floor | LeastCost
WeightsRule = (
    Keyword[Literal["equal", "best", "greedy", "stacked"]]
    | dict[Name, Annotated[Number, Field(ge=0)]]
)
FITTED_WEIGHTS = ("greedy", "stacked")
CalibrationMethod = Literal["none", "temperature", "platt"]


def costs_in(rule: ThresholdRule) -> tuple[float, float] | None:
    """Return the cost of a false positive and that of a false negative, if a rule has them."""
    costs: Any = next(iter(rule.values())) if isinstance(rule, dict) else None
    return (costs["false_positive"], costs["false_negative"]) if isinstance(costs, dict) else None


class Select(Section):
    metric: Keyword[str] | None = None
    """Decides `best` and `greedy`, and is the headline. Default: `roc_auc` for binary,
    `log_loss` for multiclass, `rmse` for regression (`r2` with several targets), `harrell_c` for
    survival."""
    weights: WeightsRule = "equal"
    """The models' weights in the ensemble: a rule, or `{model: weight}` for every model."""
    calibration: Keyword[CalibrationMethod] = "none"
    """Applied after averaging. `platt` is for binary and survival tasks."""
    threshold: ThresholdRule = 0.5
    """Binary tasks: a probability, a rule, a floor such as `{recall: 0.9}` on recall, precision
    or specificity, or the [costs](metrics.md#costs) `{costs: {false_positive: 1,
    false_negative: 20}}`. Survival: a risk, which is used only for net benefit."""
    conformal: Nullable[Annotated[Number, Field(ge=0.5, lt=1)]] = None
    """Adds a range or a set of classes to each prediction, sized to hold this share of the labels,
    such as 0.9."""

    @field_validator("weights", mode="wrap")
    @classmethod
    def _weights(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        forms = "equal, best, greedy, stacked, or {model: weight} with finite weights from 0"
        return one_of(forms, given, validate)

    @field_validator("conformal", mode="wrap")
    @classmethod
    def _conformal(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        forms = "the share of labels to cover, from 0.5 to below 1: for 90%, write 0.9"
        return one_of(forms, given, validate)

    @field_validator("threshold", mode="wrap")
    @classmethod
    def _threshold(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        forms = (
            "a number from 0 to 1, f1, youden, or one floor: {recall: 0.9}, {precision: 0.9} or "
            "{specificity: 0.9}. For costs, give both, above 0: {costs: {false_positive: 1, "
            "false_negative: 20}}"
        )
        return one_of(forms, given, validate)
