"""A glm's keys in the config, and the words for them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from heldout.config.base import Keyword, Many, Nullable, Number, Text, Whole
from heldout.config.models import Columns
from heldout.core.task import Task
from heldout.models.formulas.syntax import columns_of, formula_terms
from heldout.models.learner import Learner
from heldout.phrases import listed, only_if

IMPUTATIONS = 20
_IMPUTED = (
    f"imputed {IMPUTATIONS} times by chained equations that included the outcome, to estimate "
    "coefficients that were pooled by Rubin's rules, and for prediction replaced by their linear "
    "regression on the other predictors, fitted on training rows without the outcome"
)
_TRANSFORMED = "; a transformed predictor was imputed on its transformed scale"
_INTERACTIONS = (
    "; interactions were allowed for in the imputation model, and then computed from their imputed "
    "parts"
)
_PENALTIES = {"ridge": "a ridge", "lasso": "a lasso", "elastic_net": "an elastic net"}


def _null_as_none(penalty: Any) -> Any:
    return "none" if penalty is None else penalty


class GlmSettings(Learner):
    kind: Literal["glm"]
    penalty: Annotated[
        Keyword[Literal["none", "ridge", "lasso", "elastic_net"]], BeforeValidator(_null_as_none)
    ] = "ridge"
    """Only `none` gives confidence intervals. `elastic_net` is half ridge and half lasso."""
    strength: Nullable[Annotated[Number, Field(gt=0)]] = None
    """The penalty's weight. Default: chosen by cross-validation within the training rows."""
    formula: Nullable[Text] = None
    """Its [terms](models.md#formulas), such as `age + sex * log(psa)`. Default: each feature."""
    splines: Many[Text] = []
    """Numeric columns that get a restricted cubic spline."""
    knots: Annotated[Whole, Field(ge=3, le=7)] = 4
    """The number of knots of each spline."""
    reference: dict[Text, Text] = {}
    """Reference levels, such as `{sex: female}`. Default: each column's most common level."""
    missing_indicators: Many[Text] = []
    """With `penalty: none`, the columns whose blanks get an indicator and are not imputed."""

    tasks = ("binary", "multiclass", "regression", "survival", "competing_risks")
    noun = "a generalised linear model"
    stored = {"weights": "glm.json", "run": "run.json"}
    is_seeded = False

    @model_validator(mode="after")
    def _strength_has_a_penalty(self) -> Self:
        if self.penalty == "none" and self.strength is not None:
            raise ValueError("strength has no effect with `penalty: none`. Remove one of them")
        return self

    @field_validator("formula")
    @classmethod
    def _is_a_formula(cls, formula: str | None) -> str | None:
        if formula is not None:
            formula_terms(formula)
        return formula

    @model_validator(mode="after")
    def _formula_names_the_columns(self) -> Self:
        if self.formula and (self.features or self.exclude):
            raise ValueError("a formula names the model's columns. Remove `features` and `exclude`")
        if self.formula and self.screen:
            raise ValueError("a formula names the model's columns. Remove `screen`")
        return self

    @property
    def columns(self) -> Columns:
        if not self.formula:
            return super().columns
        factors = (factor for term in formula_terms(self.formula) for factor in term)
        return Columns(features=columns_of(*(factor.expression for factor in factors)))

    @property
    def uses_preprocessing(self) -> bool:
        return False  # It compresses no number. `describe` says what it does.

    @property
    def missing_numbers(self) -> str:  # type: ignore[override]
        return self._of_blanks(
            "set to the training mean, with an indicator if the column had any in the training rows"
        )

    @property
    def missing_categories(self) -> str:
        return self._of_blanks(
            "a level of their own if the training rows had any, and otherwise treated as an "
            "unseen level"
        )

    def _of_blanks(self, flagged: str) -> str:
        penalties = self.grid.get("penalty", [self.penalty])
        unpenalised = [str(penalty).lower() == "none" for penalty in penalties]
        if not any(unpenalised):
            return flagged
        others = [f"in {listed(self.missing_indicators)}"] if self.missing_indicators else []
        others += only_if(not all(unpenalised), ["under a penalty"])
        terms = formula_terms(self.formula) if self.formula else []
        imputed = _IMPUTED + only_if(
            any(not its.is_a_column for term in terms for its in term), _TRANSFORMED
        )
        imputed += only_if(any(len(term) > 1 for term in terms), _INTERACTIONS)
        return imputed + only_if(others, f"; {' and '.join(others)}, they were instead {flagged}")

    @property
    def named_levels(self) -> list[tuple[str, str]]:
        return sorted(self.reference.items())

    @property
    def lasso_share(self) -> float:
        return {"lasso": 1.0, "elastic_net": 0.5}.get(self.penalty, 0.0)

    @property
    def strength_folds(self) -> int:
        """Ridge fits all folds at once, so it can afford more."""
        return 5 if self.lasso_share else 10

    def describe(self, task: Task) -> str:
        if self.penalty == "none":
            parts = [f"{task.terms.regression} without a penalty"]
        else:
            strength = (
                f"of strength {self.strength:g}"
                if self.strength
                else f"whose strength was chosen by {self.strength_folds}-fold cross-validation "
                "within the training rows"
            )
            penalty = f"{_PENALTIES[self.penalty]} penalty {strength}"
            parts = [f"{task.terms.regression} on standardised numbers, with {penalty}"]
        parts += only_if(task.has_events, ["fitted to all of the follow-up"])
        if self.formula:
            parts.append(f"formula: {' '.join(self.formula.split())}")
        if self.formula and "rcs" in self.formula:
            parts.append("rcs is a restricted cubic spline")
        if self.splines:
            parts.append(
                f"restricted cubic splines, {self.knots} knots, for {listed(self.splines)}"
            )
        return "; ".join(parts)
