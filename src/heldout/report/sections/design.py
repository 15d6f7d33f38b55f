"""The study's design in words: in a phrase for the answer, and in full for the methods."""

from collections.abc import Iterator

from heldout.models.learner import Learner, as_learner
from heldout.phrases import listed, only_if
from heldout.report.evidence import Evidence
from heldout.report.wording import ROLES, span


def design(evidence: Evidence) -> str:
    """Go on from "from"."""
    split, count = evidence.config.split, len(evidence.audits)
    nested = only_if(split.inner_folds, "nested ")
    splits = "one {}split" if count == 1 else f"{count} {{}}splits"
    if split.method == "leave_out":
        words = f"leaving out each of the {count} values of “{split.column}” in turn"
    elif split.method == "column":
        words = "a predefined split"
    elif split.method == "time" and split.folds:
        words = f"{count} periods of “{split.column}”, each predicted from the rows before it"
    elif split.method == "time":
        words = f"one split in the order of “{split.column}”"
    elif split.folds:
        words = f"{split.folds}-fold {nested}cross-validation"
    else:
        words = splits.format(only_if(split.method == "random", "random "))
    details = [
        only_if(split.folds and split.repeats > 1, f"repeated {split.repeats} times"),
        only_if(
            split.method == "random" and evidence.task.predicts_probabilities,
            "stratified by outcome",
        ),
        only_if(split.method == "scaffold", "grouped by Bemis-Murcko scaffold"),
        only_if(split.order == "moleculenet", "in MoleculeNet's order"),
        only_if(split.group, f"grouped by “{split.group}”"),
        only_if(split.inner_folds, f"with {split.inner_folds} inner folds for tuning"),
    ]
    return ", ".join([words, *filter(None, details)])


def description(evidence: Evidence) -> str:
    return " ".join([*_partitions(evidence), *_inner_folds(evidence), *_refit(evidence)])


def _partitions(evidence: Evidence) -> Iterator[str]:
    split, audits = evidence.config.split, evidence.audits
    sizes = listed(
        f"{span(rows)} {role.replace('validation', 'validation (tuning)')}"
        for name, role in ROLES.items()
        if any(rows := [a.partitions[name].rows if name in a.partitions else 0 for a in audits])
    )
    if evidence.is_of_the_refit:
        yield f"The final model was refitted with no test set, on {sizes} rows."
    else:
        which = "Each split" if len(audits) > 1 else "It"
        yield f"The scores come from {design(evidence)}. {which} had {sizes} rows."
        if split.keep:
            yield "Rows of an earlier assignment kept their partition."
    if split.group:
        yield f"Rows with the same “{split.group}” always stayed together."
    is_dealt = split.method in ("random", "leave_out") and not split.keep
    if is_dealt and split.duplicates == "together" and evidence.columns:
        yield "Rows with identical features were kept together."


def _inner_folds(evidence: Evidence) -> Iterator[str]:
    config = evidence.config
    if not (count := config.split.inner_folds):
        return
    how = f"{count}-fold cross-validation within the training rows"
    if config.split.method == "time":
        how = f"{count} periods in the later half of the training rows, each predicted from "
        how += "the rows before it"
    yield f"The validation (tuning) predictions, on which every choice was made, came from {how}."
    averages = {
        name: model.stored_folds(config.split)
        for name, model in config.models.items()
        if isinstance(model, Learner)
    }
    if stopping := [name for name in averages if as_learner(config.models[name]).needs_validation]:
        yield (
            f"Each fit of {listed(stopping)} held out a random fifth of its own rows to decide "
            "how long to train, and was then trained again on all of its rows for up to a quarter "
            "longer."
        )
    if networks := [name for name in stopping if config.models[name].training]:
        yield f"The weights of {listed(networks)} were averaged over the last epochs of that run."
    if averaged := [name for name in averages if averages[name]]:
        yield f"For {listed(averaged)}, the {count} inner fits were averaged."
    if single := [name for name in averages if not averages[name]]:
        yield f"For {listed(single)}, one more fit used all training rows."


def _refit(evidence: Evidence) -> Iterator[str]:
    if evidence.refit and not evidence.is_of_the_refit:
        yield f"The whole procedure was then run on {refit_rows(evidence)}, for the final model."


def refit_rows(evidence: Evidence) -> str:
    assert evidence.refit_audit
    unused, total = evidence.refit_audit.partitions.get("unused"), evidence.samples
    rows = f"{total - unused.rows:,} of the {total:,} rows" if unused else f"all {total:,} rows"
    tuning = evidence.refit_audit.partitions.get("validation")
    return rows + (
        f", of which {tuning.rows:,} served for tuning and then joined the training rows"
        if tuning
        else ""
    )
