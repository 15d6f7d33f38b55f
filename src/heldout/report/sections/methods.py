"""A methods paragraph. Each sentence is there only if the stored files show that it happened."""

from collections import Counter
from collections.abc import Iterator

from heldout.metrics.studentised import MOST_UNITS
from heldout.phrases import counted, listed, only_if
from heldout.report.evidence import Evidence
from heldout.report.numbers import threshold_text
from heldout.report.sections.answer import standing
from heldout.report.sections.design import description
from heldout.report.sections.model_methods import model_sentences
from heldout.report.sections.split import findings
from heldout.report.tables import resampled_units
from heldout.tasks.metric_names import metric_name

_NAMED_TARGETS = 12
_ENCODINGS = {
    "numeric": "numbers were standardised, with extreme values compressed",
    "categorical": "categories were one-hot encoded",
    "date": "dates were encoded as a trend and any cycles that the training samples covered",
    "time-of-day": "times of day were encoded as a sine and a cosine",
    "molecules": "molecules were encoded as Morgan count fingerprints (radius 2, 2,048 "
    "positions) and ranked RDKit descriptors",
}
_ACROSS_SPLITS = {
    "shuffled": "Its approximate 95% interval is for the model that is fitted to all samples. The "
    "variance was estimated from the held-out predictions by balanced repeated replication of {}, "
    "and increased to allow for the overlap of training sets and for variation between fits.",
    **{
        kind: f"Its 95% interval is Student's, on the scores of the {kind}. It was widened to "
        "allow for the overlap of training sets, by balanced repeated replication of {}."
        for kind in ("periods", "sites")
    },
}
_STUDENTISED = "studentised intervals for losses, "
_TESTS = {
    "delong": "DeLong's method",
    "bootstrap": "a paired bootstrap",
    "across_splits": "paired differences over the splits",
}


def paragraph(evidence: Evidence) -> str:
    parts = (_data, _preprocessing, model_sentences, _choices, _evaluation, _software)
    return " ".join(sentence for part in parts for sentence in part(evidence))


def _data(evidence: Evidence) -> Iterator[str]:
    task, targets = evidence.task, evidence.targets
    names = listed(f"“{name}”" for name in targets) if len(targets) <= _NAMED_TARGETS else ""
    if task.targets:
        what = f"{len(targets)} {task.kind} targets" + only_if(names, f" ({names})")
    else:
        facts = {"name": names, "positive": task.positive, "classes": len(task.classes)}
        what = evidence.terms.target.format(**facts)
    types = Counter(kind.replace("molecules", "SMILES") for kind in evidence.columns.values())
    features = ""
    if types and evidence.config.trains:
        features = f" from {listed(counted(n, f'{kind} column') for kind, n in types.items())}"
    yield f"We predicted {what}{features} in {counted(evidence.samples, 'sample')}."
    for finding in evidence.audits[0].findings:
        if finding.check == "invalid_smiles":
            yield f"We left out {counted(finding.count, 'further row')} with no valid SMILES."
    if evidence.unlabelled:
        yield f"We left out {counted(evidence.unlabelled, 'further row')} with no label."
    yield description(evidence)
    warnings = len(findings(evidence))
    yield f"An automated audit raised {counted(warnings, 'warning') if warnings else 'no warning'}."


def _preprocessing(evidence: Evidence) -> Iterator[str]:
    models = evidence.config.models
    users = [name for name, model in models.items() if model.uses_preprocessing]
    steps = [text for kind, text in _ENCODINGS.items() if kind in evidence.columns.values()]
    partitions = (part for audit in evidence.audits for part in audit.partitions.values())
    if any(evidence.columns.get(name) == "numeric" for p in partitions for name in p.missing):
        steps.append("missing numbers were set to the training mean")
    if users and steps:
        which = only_if(len(users) < len(models), f" for {listed(users)}")
        yield f"Preprocessing{which} was fitted on training samples only: {'; '.join(steps)}."


def _choices(evidence: Evidence) -> Iterator[str]:
    select, metric = evidence.config.select, metric_name(evidence.metric)
    selections, each = evidence.selections, only_if(len(evidence.selections) > 1, " in each split")
    weights = {name: weight for name, weight in selections[0].weights.items() if weight}
    shares = listed(f"{name} {weight:.3g}" for name, weight in weights.items())
    if outside := evidence.config.outside_the_ensemble:
        yield f"We scored {listed(outside)} for comparison only."
    if len(evidence.config.in_the_ensemble) > 1:
        if select.weights == "equal":
            yield "The models' predictions were averaged with equal weights."
        elif isinstance(select.weights, dict):
            yield f"The models' predictions were averaged with preset weights ({shares})."
        elif select.weights == "best":
            name = each or f" ({listed(weights)})"
            yield f"The model with the best validation {metric}{name} was used alone."
        elif select.weights == "stacked":
            loss = "Brier score" if evidence.task.has_classes else "squared error"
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
        method = {"platt": "Platt", "temperature": "temperature"}[select.calibration]
        yield f"Probabilities were then calibrated by {method} scaling on validation data{each}."
    if evidence.external and len(selections) > 1:
        yield f"For the external set, the {len(selections)} splits' ensembles were averaged."
    if evidence.results[0].threshold is not None:
        yield _threshold(evidence)


def _threshold(evidence: Evidence) -> str:
    rule = evidence.config.select.threshold
    start = "A sample was predicted positive if its probability"
    if isinstance(rule, float | int):
        return f"{start} was at least {rule}, a preset threshold."
    if isinstance(rule, dict):
        ((name, floor),) = rule.items()
        aim = f"aiming at a {name} of at least {floor}"
    else:
        aim = "to maximise " + {"f1": "F1", "youden": "Youden's index"}[rule]
    value = evidence.results[0].threshold
    where = "on validation data" + only_if(evidence.task.targets, " for each target")
    if evidence.is_across_splits:
        where += " in each split"
    elif len(evidence.selections) > 1:
        where += ", pooled over the splits,"
    elif isinstance(value, float):
        return f"{start} was at least {threshold_text(value)}, a threshold chosen {where} {aim}."
    return f"{start} reached a threshold that was chosen {where} {aim}."


def _evaluation(evidence: Evidence) -> Iterator[str]:
    first, count = evidence.overall, len(evidence.results)
    name = metric_name(evidence.metric) + only_if(
        evidence.task.targets, ", averaged over the targets,"
    )
    size = f" ({counted(first.samples, 'sample')})"
    yield f"The primary metric was {name} on the {evidence.rows_name}{size}."
    train = evidence.audits[0].partitions.get("train")
    source = "training" if train and train.rows else "validation"
    yield f"The baseline predicted the {source} {evidence.terms.baseline}."
    if count > 1:
        yield f"We report the mean over the {count} splits."
    if (resamples := first.uncertainty.resamples) and count > 1:
        yield _ACROSS_SPLITS[evidence.config.split.variation].format(resampled_units(evidence))
    elif resamples:
        is_small = first.uncertainty.units <= MOST_UNITS
        yield (
            f"95% intervals come from {resamples:,} bootstrap resamples of "
            f"{resampled_units(evidence)}, with the trained models held fixed: Wilson intervals at "
            f"the effective sample size for bounded scores, {only_if(is_small, _STUDENTISED)}and "
            "expanded percentile intervals otherwise."
        )
    if any(len(model.members) > 1 for model in first.models.values()):
        yield "Variation between seeds is reported separately."
    comparisons = [c for c in evidence.summary.comparisons if c.interval or c.p_value is not None]
    if methods := dict.fromkeys(_TESTS[c.method] for c in comparisons if c.method):
        is_tested = any(comparison.p_value is not None for comparison in comparisons)
        adjusted = only_if(is_tested, ", and p-values were adjusted by Holm's method")
        yield f"Predictors were compared with {listed(methods)}{adjusted}."
    yield standing(evidence).sentence


def _software(evidence: Evidence) -> Iterator[str]:
    names = {"heldout": "heldout", "python": "Python"}
    names |= {"torch": "PyTorch"} if evidence.runs else {}
    for model in evidence.config.models.values():
        names |= {name: name.replace("sklearn", "scikit-learn") for name in model.libraries}
    names |= {"rdkit": "RDKit"} if evidence.config.data.smiles else {}
    versions = evidence.versions
    if used := [f"{name} {versions[key]}" for key, name in names.items() if key in versions]:
        yield f"The analysis ran in {listed(used)}."
