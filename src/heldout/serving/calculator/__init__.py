"""calculator.html: a glm or an equation as one offline page. calculator.js mirrors `predict`."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

from jinja2 import PackageLoader

from heldout.config.report import Report
from heldout.config.study import Config
from heldout.core.task import Task
from heldout.ensemble.predictor import Average, Calibrated, Fit, Member, Node
from heldout.features.preprocessing import CYCLE_DAYS, Preprocessing
from heldout.models.equation.fitted import StoredEquation
from heldout.models.formulas.syntax import Expression
from heldout.models.glm.design import Design
from heldout.models.glm.fitted import StoredGlm
from heldout.reading.categories import spelling_key
from heldout.report.page import template
from heldout.serving.manifest import Manifest

CALCULATOR = "calculator.html"
WITH_A_CALCULATOR = ("glm", "equation")
MOST_FIELDS = 100


def why_no_calculator(manifest: Manifest) -> str | None:
    schema = manifest.inputs.columns
    if any(fit.kind not in WITH_A_CALCULATOR for fit in manifest.predictor.each(Fit)):
        return "that is for a glm or an equation, which --model can name"
    if schema.text or schema.images or schema.smiles:
        return "it can't take text, images or molecules"
    if len(schema.features) > MOST_FIELDS:
        return f"it takes at most {MOST_FIELDS} columns"
    return None


def calculator_page(manifest: Manifest, folder: Path, config: Config) -> str:
    """`manifest` is that of the export in `folder`."""
    inputs, schema = manifest.inputs, manifest.inputs.columns
    model = _Model(folder / manifest.fits_folder, inputs.categories)
    tree, columns = model.of(manifest.predictor), dict.fromkeys(schema.inputs, "")
    labels = config.report.for_data(schema.labels[-1], columns | schema.column_labels)
    place = {name: at for at, name in enumerate(inputs.order)}
    fields = []
    for column in sorted(model.columns, key=lambda it: (place[schema.lists.get(it) or it], it)):
        kind, form, known = (
            schema.features[column],
            schema.forms.get(column),
            inputs.ranges.get(column),
        )
        levels = {its: labels.of_level(column, its) for its in model.levels.get(column, [])}
        if column in schema.lists or (form and form.is_flag):
            levels = {
                "0": labels.of_level(column, "0", "No (0)"),
                "1": labels.of_level(column, "1", "Yes (1)"),
            }
        fields.append(
            {
                "name": column,
                "label": labels.of_column(column)
                + (f" ({form.unit})" if form and form.unit else ""),
                "type": kind,
                "levels": list(levels.items()),
                "range": known and [known.low, known.high],
                "required": column in inputs.never_missing or column in model.required,
            }
        )
    task, outcome = schema.task, ", ".join(map(labels.of_column, schema.targets))
    if schema.event:
        outcome = labels.of_event(schema.event, str(schema.event_word), schema.column_labels)
    page = template(CALCULATOR, PackageLoader("heldout.serving", "calculator"))
    return page.render(
        models=list(manifest.model_weights()),
        title=config.report.title or f"Calculator for {outcome}",
        model={
            "link": type(task.link).__name__,
            "answers": list(_answers(task, manifest, labels, outcome)),
            "fields": fields,
            "range": "the training range" if config.split.method != "none" else "the study's range",
            "cycles": CYCLE_DAYS,
            "tree": tree,
        },
    )


def _answers(task: Task, manifest: Manifest, labels: Report, outcome: str) -> Iterator[str]:
    schema = manifest.inputs.columns
    if task.has_events:
        event = "the event" if outcome == schema.event else outcome
        for time in (task.settings()["horizon"], *schema.more_horizons):
            unit = "" if labels.time_unit else f" ({labels.of_column(schema.targets[0])})"
            yield f"Risk of {event} by {labels.time(time)}{unit}"
        return
    for target, its in schema.tasks.items():
        if not its.has_classes:
            yield f"Predicted {labels.of_column(target)}"
        for level in [its.positive] if its.positive else its.classes:
            yield f"Probability that {labels.of_column(target)} is {labels.of_level(target, level)}"


class _Model:
    """Turns a predictor into plain values, and notes what its fits ask for."""

    def __init__(self, fits: Path, categories: dict[str, list[str]]) -> None:
        self._fits, self.levels = fits, {name: [*its] for name, its in categories.items()}
        self.columns: set[str] = set()
        self.required: set[str] = set()

    def of(self, node: Node) -> dict[str, Any]:
        if isinstance(node, Average):
            return {
                "parts": [[node.weights[name], self.of(its)] for name, its in node.parts.items()]
            }
        if isinstance(node, Calibrated):
            lines = node.calibration.targets.values() or [node.calibration]
            return {
                "lines": [[its.intercept, its.slope] for its in lines],
                "of": self.of(node.predictor),
            }
        if isinstance(node, Member):
            return self.of(node.trained())
        assert isinstance(node, Fit)
        own = Preprocessing.load(self._fits / node.preprocessing).for_model(node.columns)
        self.columns.update(own.features)
        shares = own.timing.shares if own.timing else {}
        timing = {"shares": [shares[time] for time in sorted(shares)]}
        if node.kind == "glm":
            return self._glm(StoredGlm.load(self._fits / node.weights), own) | timing
        equation = StoredEquation.load(self._fits / node.weights)
        self.required.update(equation.columns)
        terms = [[its.coefficient, *map(self._spelled, its.factors)] for its in equation.terms]
        return {
            "terms": terms,
            **equation.model_dump(include={"intercept", "shift", "slope"}),
        } | timing

    def _glm(self, glm: StoredGlm, own: Preprocessing) -> dict[str, Any]:
        design = Design(glm.blocks, glm.interactions, own)
        blocks = [
            block.model_dump(exclude={"computed"})
            | design.encoder(name).model_dump()
            | {
                "value": self._spelled(block.computed.expression)
                if block.computed
                else ["column", name]
            }
            for name, block in glm.blocks.items()
        ]
        products = [
            its for names in glm.interactions for its in product(*map(design.multiplied, names))
        ]
        return {
            "blocks": blocks,
            "products": products,
            **glm.model_dump(include={"imputer", "weights"}),
        }

    def _spelled(self, expression: Expression) -> Expression:
        """Spell each level as the page's list does, and add it if the list lacks it."""
        if not isinstance(expression, list):
            return expression
        if expression[0] == "is" and isinstance(level := expression[2], str):
            levels = self.levels[expression[1]]
            levels += [] if spelling_key(level) in map(spelling_key, levels) else [level]
            return [
                *expression[:2],
                next(its for its in levels if spelling_key(its) == spelling_key(level)),
            ]
        return list(map(self._spelled, expression))
