"""The methods text, and the files and versions behind it.

Each sentence is there only if the stored files show that it happened.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from heldout.config.models import NGRAMS, Model, Trainable
from heldout.config.select import costs_in
from heldout.core.added_metrics import break_even
from heldout.core.disclosure import FEWEST_ROWS
from heldout.core.task import metric_name
from heldout.models.network.kinds import Finetune
from heldout.phrases import counted, listed, only_if
from heldout.report.design import description, words
from heldout.report.evidence import Evidence
from heldout.report.parts import Text
from heldout.report.sections.added_value import methods_of_tests
from heldout.report.sections.checks import audit_sentence
from heldout.report.sections.equations import reference_class
from heldout.report.sections.horizons import horizons_sentence
from heldout.report.sections.performance import coverage_sentence
from heldout.report.sections.sample_size import size_sentence
from heldout.report.sections.sites import site_methods
from heldout.report.sections.subjects import subjects_sentence
from heldout.report.sections.trust import use_of_the_rows
from heldout.report.sections.validation_size import validation_size_sentence
from heldout.report.sections.weights import added_methods, costs_in_words, weight_methods
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import (
    ONE_TRY,
    source_of,
    span,
    threshold_text,
    with_article,
    without_copies,
)

_NAMED_TARGETS, _NAMED_FEATURES = 12, 30
_IMPUTED = "set to the training mean and flagged by an indicator"
_ENCODINGS = {
    "numeric": "numbers were standardised, with extreme values compressed",
    "categorical": "categories were one-hot encoded",
    "date": "dates were encoded as a trend and any cycles that the training rows covered",
    "time-of-day": "times of day were encoded as a sine and a cosine",
    "molecules": "molecules were encoded as Morgan count fingerprints (radius 2, 2,048 "
    "positions) and ranked RDKit descriptors",
}
_BLANKS = {"text": "taken as empty texts", "image": "replaced by a plain grey image"}
_NGRAMS = (
    "was reduced to the prediction of a ridge regression on the TF-IDF of its "
    f"words, word pairs and runs of 2 to 5 characters that occurred in at least {FEWEST_ROWS} "
    "training rows, with terms scaled by their association with the outcome and with five-fold "
    "cross-fitting within the training rows"
)
_CORRECTION = (
    "The optimism from choosing among them was estimated from the out-of-fold predictions of the "
    "final version and of those that scored worse on the tuning rows, by repeating the choice "
    "under resampling noise. Any optimism was subtracted from the scores, and widened their "
    "intervals."
)
_LIBRARIES = {"sklearn": "scikit-learn", "lightgbm": "LightGBM", "catboost": "CatBoost"}
_TESTS = {
    "delong": "DeLong's method",
    "bootstrap": "a paired bootstrap",
    "across_splits": "paired differences over the splits",
    "meta_analysis": "a meta-analysis of their paired differences",
}


def paragraphs(evidence: Evidence) -> Iterator[Text]:
    parts = {
        ("data", "Data"): _data(evidence),
        ("size", "Sample size"): [size_sentence(evidence), validation_size_sentence(evidence)],
        ("design", "Design"): [description(evidence), audit_sentence(evidence)],
        ("preprocessing", "Missing values" if evidence.is_published else "Preprocessing"): [
            *_preprocessing(evidence),
            *_text_and_images(evidence),
            *_missing(evidence),
        ],
        ("models", "Models"): _models(evidence),
        ("balance", "Class imbalance"): _balance(evidence),
        ("choices", "Predictions"): _choices(evidence),
        ("evaluation", "Evaluation"): _evaluation(evidence),
        ("further", "Further analyses"): _further_analyses(evidence),
        ("use", "Use of the data"): _use(evidence),
        ("software", "Software"): _software(evidence),
    }
    for (anchor, lead), sentences in parts.items():
        if text := " ".join(filter(None, sentences)):
            yield Text(text, lead, "methods", f"methods-{anchor}")


def _data(evidence: Evidence) -> Iterator[str]:
    task, targets = evidence.task, evidence.targets
    names = listed(map(evidence.quoted, targets)) if len(targets) <= _NAMED_TARGETS else ""
    if task.targets:
        what = f"{len(targets)} {task.kind} targets" + only_if(names, f" ({names})")
    else:
        what = evidence.about_the_target(evidence.terms.target)
    types = Counter(kind.replace("molecules", "SMILES") for kind in evidence.columns.values())
    features = ""
    if types and evidence.config.trains:
        features = f" from {listed(counted(n, f'{kind} predictor') for kind, n in types.items())}"
        only = next(iter(evidence.columns))
        features += only_if(len(evidence.columns) == 1, f" ({evidence.quoted(only)})")
    did = "evaluated published predictions of" if evidence.is_published else "predicted"
    yield f"We {did} {what}{features} in {counted(evidence.samples, 'row')}."
    for finding in evidence.audits[0].findings:
        if finding.check == "invalid_smiles":
            yield f"We excluded {counted(finding.count, 'further row')} with no valid SMILES."
        if finding.check == "zero_weights":
            yield f"We excluded {counted(finding.count, 'further row')} with a weight of 0."
    if evidence.unlabelled:
        yield f"We excluded {counted(evidence.unlabelled, 'further row')} with a missing outcome."
    if evidence.config.trains and 1 < len(evidence.columns) <= _NAMED_FEATURES:
        yield f"The candidate predictors were {listed(map(evidence.quoted, evidence.columns))}."


def _preprocessing(evidence: Evidence) -> Iterator[str]:
    models = evidence.config.models
    users = [name for name, model in models.items() if model.uses_preprocessing]
    steps = [text for kind, text in _ENCODINGS.items() if kind in evidence.columns.values()]
    if evidence.config.trains and evidence.columns:
        yield "All preprocessing was fitted on training rows only."
        if "categorical" in evidence.columns.values():
            yield f"Any categories with fewer than {FEWEST_ROWS} training rows were pooled."
    if users and steps and evidence.config.trains:
        yield f"For {listed(users)}, {'; '.join(steps)}."


def _text_and_images(evidence: Evidence) -> Iterator[str]:
    ways = defaultdict(list)
    for kind in _BLANKS:
        every = [column for column, its in evidence.columns.items() if its == kind]
        for name, model, columns in _columns_read(evidence) if every else []:
            own = [evidence.quoted(column) for column in every if column in columns]
            if way := _way_of_reading(model, kind, own):
                ways[way].append(name)
    for way, names in ways.items():
        yield listed(dict.fromkeys(names)).join(way)
    for its in evidence.encoders:
        yield f"We used {its.name} {source_of(its)}."


def _way_of_reading(model: Trainable, kind: str, columns: list[str]) -> tuple[str, str] | None:
    """Return the parts of a sentence that stand before and after the models' names."""
    if not columns:
        return f"The {'text was' if kind == 'text' else 'images were'} not used by ", "."
    names = listed(columns)
    if isinstance(model, Finetune):
        what = f"the images in {names}"
        if kind == "text":
            joined = only_if(columns[1:], ", joined with the shortest first")
            what = f"at most the first {model.max_tokens} tokens of {names}{joined}"
        return "We fine-tuned ", f" on {what}, and on no other column."
    if (way := model.text if kind == "text" else model.images) == NGRAMS:
        return "For ", f", {only_if(columns[1:], 'each of ')}{names} {_NGRAMS}."
    after = only_if(kind == "image", ", after that encoder's own resizing and any cropping")
    embedded = f", each {kind} in {names} was embedded by the frozen encoder {way}{after}."
    return ("For ", embedded) if way else None  # What a user's dataset does is not known.


def _columns_read(evidence: Evidence) -> Iterator[tuple[str, Trainable, set[str]]]:
    """Yield each model that ran, after its name and before the columns that it learned from."""
    for name in evidence.config.models:
        recorded = {its for run in evidence.runs.get(name, []) for its in run.ending.columns}
        for model in (its for its in _that_ran(evidence, name) if isinstance(its, Trainable)):
            allowed = set(evidence.columns_of(model))
            yield name, model, allowed & recorded or allowed


def _that_ran(evidence: Evidence, name: str) -> list[Model]:
    """Of a grid, return the candidates that were chosen in any split."""
    grids = (selection.grids.get(name) for selection in evidence.selections)
    chosen = {each for grid in grids for each in (grid.chosen if grid else [name])}
    return [evidence.config.model(each) for each in sorted(chosen)]


def _missing(evidence: Evidence) -> Iterator[str]:
    audit = evidence.audits[0]
    parts = [audit.all_rows] if audit.all_rows else audit.partitions.values()
    blanks = sum((Counter(part.missing) for part in parts), Counter[str]())
    if evidence.is_published:
        yield "Every row had a prediction from each model."
    if not (evidence.config.trains and evidence.columns):
        return
    if not blanks:
        yield "No predictor had a missing value."
        return
    yield (
        f"{counted(blanks.total(), 'value was', 'values were')} missing, in "
        f"{counted(len(blanks), 'predictor')}. No row was excluded for a missing predictor."
    )
    ways = defaultdict(list)
    for name, model, columns in _columns_read(evidence):
        types = {evidence.columns[column] for column in blanks.keys() & columns}
        numbers = _IMPUTED if model.uses_preprocessing else model.missing_numbers
        if numbers and "numeric" in types:
            ways["numbers", numbers].append(name)
        if "categorical" in types and model.missing_categories:
            ways["categories", model.missing_categories].append(name)
        for kind, way in _BLANKS.items():
            if kind in types and _way_of_reading(model, kind, [*columns]):
                ways[f"{kind}s", way].append(name)
    kinds = defaultdict(list)
    for (kind, way), names in ways.items():
        kinds[listed(dict.fromkeys(names)), way].append(kind)
    for (models, way), its in kinds.items():
        yield f"For {models}, missing {listed(its)} were {way}."


def _models(evidence: Evidence) -> Iterator[str]:
    config = evidence.config
    # What ran is a grid's winner, which may be another in each split.
    ran = {
        name: [config.model(selection.winner_of(name)) for selection in evidence.selections]
        for name in config.models
    }
    for name, as_is in evidence.scores_as_is.items():
        ran[name] = [config.models[name].model_copy(update={"as_is": as_is})]
    averaged = {n for s in evidence.selections for n, g in s.grids.items() if len(g.shares) > 1}
    described = []
    for name, its in ran.items():
        family = " or ".join(dict.fromkeys(model.family() for model in its))
        texts = [model.describe(evidence.task) for model in its]
        described.append(f"{name} ({family if name in averaged else _shared(texts, family)})")
    yield f"The {'model was' if len(ran) == 1 else 'models were'} {listed(described)}."

    recipes: dict[str, list[str]] = {}
    for name, models in ran.items():
        owns = {str(run.ending.own): run.ending.own for run in evidence.runs.get(name, [])}
        texts = [
            model.describe_training(evidence.task, own) or ""
            for model, own in product(models, owns.values() or [{}])
        ]
        if trainings := list(filter(None, texts)):
            otherwise = "with the settings that were chosen on the tuning rows"
            recipe = otherwise if name in averaged else _shared(trainings, otherwise)
            recipes.setdefault(recipe, []).append(name)
    for recipe, names in recipes.items():
        yield f"We trained {listed(names)} {recipe}."
    for name, runs in evidence.runs.items():
        yield f"The network {name} had {span([run.ending.parameters for run in runs])} parameters."

    for name, grid in evidence.selections[0].grids.items():
        keys = listed(next(iter(grid.candidates.values())).values)
        settings = f"{counted(len(grid.candidates), 'setting')} of {keys}"
        if isinstance(model := config.models[name], Trainable) and model.search:
            settings += " (its own, and others from a scrambled Sobol sequence)"
        if grid.shares:
            yield f"For {name}, we tried {settings}, and weighted them on the tuning rows."
        else:
            yield f"For {name}, we chose among {settings} by validation {metric_name(grid.metric)}."
    for name, model in config.models.items():
        if {"features", "exclude"} & _varied_keys(evidence, name) or isinstance(model, Finetune):
            continue  # The sentence on its grid names them, or that on fine-tuning.
        if isinstance(model, Trainable) and model.features:
            unread = evidence.columns.keys() - evidence.columns_of(model)
            kept = [its for its in model.features if its not in {*model.exclude, *unread}]
            yield f"The model {name} used only {listed(map(evidence.quoted, kept))}."
        elif isinstance(model, Trainable) and model.exclude:
            yield f"The model {name} did not use {listed(map(evidence.quoted, model.exclude))}."
    for name, its in ran.items():
        if counts := sorted({m.screen for m in its if isinstance(m, Trainable) and m.screen}):
            yield (
                f"In each fit of {name}, we kept the {' or '.join(map(str, counts))} columns with "
                "the smallest univariable p-values, by score tests on that fit's training rows."
            )
    for name, glm in evidence.glms.items():
        if reference := reference_class(glm, evidence):
            yield f"The reference class of {name} was “{reference}”."
        if any("separation" in its.note for its in glm.coefficients):
            yield f"In {name}, terms with no finite estimate were shrunk for prediction."
    seeded = [name for name, model in config.models.items() if model.is_seeded]
    if seeded and len(config.seeds) > 1:
        yield (
            f"We fitted {listed(seeded)} with {len(config.seeds)} seeds "
            f"({', '.join(map(str, config.seeds))}), whose predictions were averaged."
        )
    elif seeded:
        yield f"Training used one random seed ({config.seeds[0]})."


def _varied_keys(evidence: Evidence, name: str) -> set[str]:
    return {key for each in evidence.config.grids.get(name, {}).values() for key in each.values}


def _shared(texts: Sequence[str], otherwise: str) -> str:
    return texts[0] if len(set(texts)) == 1 else otherwise


def _balance(evidence: Evidence) -> Iterator[str]:
    models = evidence.config.all_candidates().items()
    weighted = dict.fromkeys(
        name.partition("/")[0] for name, its in models if its.has_class_weights
    )
    if weighted:
        yield f"Classes were weighted in {listed(weighted)}."
    elif evidence.task.has_classes and evidence.config.trains and evidence.config.data.weight:
        yield "Beyond the sample weights, the classes were neither weighted nor resampled."
    elif evidence.task.has_classes and evidence.config.trains:
        yield "No class weights or resampling were specified."


def _choices(evidence: Evidence) -> Iterator[str]:
    select, metric = evidence.config.select, metric_name(evidence.metric)
    selections, each = evidence.selections, words(evidence).each_split
    weights = {name: weight for name, weight in selections[0].weights.items() if weight}
    shares = listed(f"{name} {weight:.3g}" for name, weight in weights.items())
    if evidence.task.predicts_probabilities:
        yield "The predictions were expressed as probabilities."
    if outside := evidence.config.outside_the_ensemble:
        yield (
            f"The {'model' if len(outside) == 1 else 'models'} {listed(outside)} served for "
            "comparison only."
        )
    if len(evidence.config.in_the_ensemble) > 1:
        if select.weights == "equal":
            yield "The models' predictions were averaged with equal weights."
        elif isinstance(select.weights, dict):
            yield f"The models' predictions were averaged with fixed weights ({shares})."
        elif select.weights == "best":
            name = each or f" ({listed(weights)})"
            yield f"The model with the best validation {metric}{name} was used alone."
        elif select.weights == "stacked":
            loss = "Brier score" if evidence.task.predicts_probabilities else "squared error"
            yield (
                "The models' predictions were stacked, with nonnegative weights that sum to 1 and "
                f"minimise the validation {loss} under a ridge penalty towards equal weights"
                f"{each or f' ({shares})'}."
            )
        else:
            yield (
                "The models' predictions were averaged with weights from greedy forward selection "
                f"on validation {metric}{each or f' ({shares})'}."
            )
    if select.calibration != "none":
        method = evidence.terms.platt if select.calibration == "platt" else "temperature scaling"
        yield f"Probabilities were then calibrated by {method} on the tuning rows{each}."
    yield words(evidence).external_method
    if evidence.task.has_threshold:
        yield _threshold(evidence)
    yield coverage_sentence(evidence)


def _threshold(evidence: Evidence) -> str:
    rule = evidence.config.select.threshold
    start = "A prediction counted as positive if its probability"
    if isinstance(rule, float | int):
        return f"{start} was at least {rule}, a fixed threshold."
    if (costs := costs_in(rule)) and evidence.is_published:
        implied = break_even(costs)
        return f"{start} was at least {implied:.4g}, as follows from {costs_in_words(costs)}."
    if costs:
        aim = f"to minimise the expected cost, with {costs_in_words(costs)}"
    elif isinstance(rule, dict):
        ((name, floor),) = rule.items()
        aim = f"aiming at a {name} of at least {floor}"
    else:
        aim = "to maximise " + {"f1": "F1", "youden": "Youden's index"}[rule]
    value, splits = evidence.overall.threshold, words(evidence).threshold
    where = "on the tuning rows" + only_if(evidence.task.targets, " for each target") + splits
    if isinstance(value, float) and not splits:
        return f"{start} was at least {threshold_text(value)}, a threshold chosen {where} {aim}."
    return f"{start} reached a threshold that was chosen {where} {aim}."


def _evaluation(evidence: Evidence) -> Iterator[str]:
    overall = evidence.overall
    name = metric_name(evidence.metric) + only_if(
        evidence.task.targets, ", averaged over the targets,"
    )
    size = counted(overall.samples, "row")
    on = f"the {words(evidence).rows} ({size})"
    if overall.splits > 1 and not evidence.is_validation:
        on = f"the held-out predictions for {size}"
    yield f"The primary performance measure was {with_article(name, 'the')} on {on}."
    yield from weight_methods(evidence)
    yield from added_methods(evidence)
    yield from without_copies(overall)
    train = evidence.audits[0].partitions.get("train")
    source = "training" if train and train.rows else "tuning"
    source = "evaluated" if evidence.is_published else source
    yield (
        f"A baseline without predictors gave every row the {evidence.terms.baseline} of the "
        f"{source} rows."
    )
    if internal := evidence.internal:
        folds = evidence.config.split.folds
        yield (
            "We compared the external score with the "
            f"{only_if(not evidence.is_published, 'internal ')}score on "
            f"the study's own {internal.samples:,} test rows"
            + only_if(
                folds and evidence.config.split.method != "time",
                f" ({folds}-fold cross-validation)",
            )
            + only_if(overall.uncertainty.resamples, ", by Newcombe's interval")
            + "."
        )
    yield words(evidence).intervals
    yield evidence.terms.methods_note
    if median := overall.curves.get("follow_up", {}).get("median"):
        time = evidence.config.report.time(float(f"{median[0]:.4g}"))
        yield (
            f"The median follow-up of the evaluated rows was {time}, by the reverse Kaplan-Meier "
            "method."
        )
    if "calibration" in overall.curves:
        yield "Calibration was assessed with a lowess curve of the outcome on the predictions."
    if "net_benefit" in overall.curves:
        yield "Net benefit was assessed by decision curve analysis."
    if "net_benefit" in overall.ensemble.metrics and not evidence.task.has_threshold:
        yield f"Net benefit is given at a fixed threshold of {evidence.config.select.threshold}."
    yield horizons_sentence(evidence)


def _further_analyses(evidence: Evidence) -> Iterator[str]:
    overall = evidence.overall
    yield from methods_of_tests(evidence)
    yield from site_methods(evidence)
    yield subjects_sentence(evidence)
    if overall.slices:
        yield (
            "Performance was also estimated in subgroups by "
            f"{listed(map(evidence.quoted, overall.slices))}."
        )
    if explanation := evidence.explanation:
        yield (
            f"A predictor's importance was the loss in {metric_name(evidence.metric)} when it was "
            f"permuted among {counted(explanation.samples, 'held-out row')}."
        )
    comparisons = [c for c in evidence.overall.comparisons if c.interval or c.p_value is not None]
    if methods := dict.fromkeys(_TESTS[c.method] for c in comparisons if c.method):
        is_tested = any(comparison.p_value is not None for comparison in comparisons)
        adjusted = only_if(is_tested, ", and p-values were adjusted by Holm's method")
        yield f"Models were compared by {listed(methods)}{adjusted}."


def _use(evidence: Evidence) -> Iterator[str]:
    """A journal's reader doesn't know what heldout calls a try."""
    overall, sentence = evidence.overall, use_of_the_rows(evidence).sentence
    yield sentence.replace(ONE_TRY, "Only one version of the analysis was scored.")
    if overall.tries != 1 and overall.tries_recorded:
        yield "A try is a version of the data and settings that was scored on tuning rows."
    yield only_if(overall.ensemble_uncorrected, _CORRECTION)


def _software(evidence: Evidence) -> Iterator[str]:
    names = {"heldout": "heldout", "python": "Python"}
    names |= {"torch": "PyTorch"} if evidence.runs else {}
    for model in evidence.config.models.values():
        names |= {name: _LIBRARIES.get(name, name) for name in model.libraries}
    names |= {"torch": "PyTorch", "transformers": "transformers"} if evidence.encoders else {}
    names |= {"rdkit": "RDKit"} if evidence.config.data.smiles else {}
    versions = evidence.versions
    if used := [f"{name} {versions[key]}" for key, name in names.items() if key in versions]:
        yield f"The analysis was performed with {listed(used)}."


def hashes(evidence: Evidence) -> Table:
    rows = [Row([Cell(path, digest)], "hash") for path, digest in evidence.hashes.items()]
    note = "`heldout verify` checks the hashes and recomputes the metrics."
    return Table("SHA-256 of the data and the results", ["File"], rows, note, style="stacked")


def versions(evidence: Evidence) -> str:
    named = (f"{library} {version}" for library, version in evidence.versions.items())
    return f"Installed when the results were made: {', '.join(named)}."
