"""The study's design in words: a phrase for the answer, the methods, and notes under tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from heldout.evaluation.results import SEVERAL_SPLITS, Metrics
from heldout.metrics.bootstrap import MOST_UNITS
from heldout.models.learner import Learner, as_learner
from heldout.phrases import counted, listed, only_if
from heldout.report.evidence import Evidence
from heldout.report.wording import ROLES, span

_FEW_SPLITS = 10
_NO_INTERVALS = "No intervals were computed."
_ACROSS_SPLITS = {
    "shuffled": "For its approximate 95% interval, the variance was estimated from the held-out "
    "predictions by balanced repeated replication of {}, and increased to allow for the overlap "
    "of training sets and for variation between fits.",
    "periods": "Its 95% interval is Student's, on the scores of the periods. It was widened to "
    "allow for the overlap of training sets, by balanced repeated replication of {}.",
}
_NEAR_COPIES = {
    "image": "of images by their perceptual hashes",
    "text": "of texts by the rare runs of 12 letters that they shared (MinHash)",
}
_NOT_CORRECTED = (
    "Counts, curves, and the scores of single splits, sites and subgroups are not corrected for "
    "the tries."
)
MADE_ELSEWHERE = "heldout can't check that the model was made without these rows."
META_ANALYSIS = (
    "random-effects meta-analysis, with restricted maximum likelihood and the modified "
    "Hartung-Knapp interval, widened where one site had most of the weight. Bounded scores were "
    "pooled as logits, and ratios and losses as logarithms, by penalised quasi-likelihood. A "
    "metric left out any site where it was undefined."
)


def design(evidence: Evidence) -> str:
    """Go on from "from"."""
    split, count = evidence.config.split, len(evidence.audits)
    nested = only_if(split.inner_folds, "nested ")
    splits = "one {}split" if count == 1 else f"{count} {{}}splits"
    if split.method == "leave_out":
        phrase = (
            f"leaving out each of the {count} values of {evidence.quoted(split.column)} in turn"
        )
    elif split.method == "column":
        phrase = "a predefined split"
    elif split.method == "time" and split.folds:
        phrase = (
            f"{count} periods of {evidence.quoted(split.column)}, each predicted from the rows "
            "before it"
        )
    elif split.method == "time":
        phrase = f"one split in the order of {evidence.quoted(split.column)}"
    elif split.folds:
        phrase = f"{split.folds}-fold {nested}cross-validation"
    else:
        phrase = splits.format(only_if(split.method == "random", "random "))
    details = [
        only_if(
            split.folds and split.repeats > 1,
            f"repeated {split.repeats} times".replace(" 2 times", " twice"),
        ),
        only_if(
            split.method == "random" and evidence.task.predicts_probabilities,
            "stratified by outcome",
        ),
        only_if(split.method == "scaffold", "grouped by Bemis-Murcko scaffold"),
        only_if(split.order == "moleculenet", "in MoleculeNet's order"),
        only_if(split.group, f"grouped by {evidence.quoted(split.group)}"),
        only_if(split.inner_folds, f"with {split.inner_folds} inner folds for tuning"),
    ]
    return ", ".join([phrase, *filter(None, details)])


def description(evidence: Evidence) -> str:
    if evidence.is_published:
        return (
            f"This is a validation study. All {evidence.samples:,} rows were used for evaluation, "
            "and nothing was fitted to them or chosen on them."
        )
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
        if not split.inner_folds:
            yield "Once every choice was made, it was trained again on both together."
    else:
        which = "Each split" if len(audits) > 1 else "It"
        yield f"Performance was estimated from {design(evidence)}. {which} had {sizes} rows."
        if split.keep:
            yield "Rows of an earlier assignment kept their partition."
    if split.group:
        yield f"Rows with the same {evidence.quoted(split.group)} always stayed together."
    if split.gap:
        gap = (
            split.gap
            if isinstance(split.gap, str)
            else f"{split.gap} in {evidence.quoted(split.column)}"
        )
        yield (
            f"Within the study's own rows, a gap of {gap} lay before each set of tuning or test "
            "rows, and no model that predicted those rows learned from the rows in it."
        )
    if (cluster := evidence.config.evaluate.cluster) and cluster != split.group:
        yield f"Rows with the same {evidence.quoted(cluster)} could be both training and test rows."
    if split.duplicates == "together" and evidence.columns:
        yield from _copies(evidence)


def _copies(evidence: Evidence) -> Iterator[str]:
    split, types = evidence.config.split, evidence.columns.values()
    ways = [way for kind, way in _NEAR_COPIES.items() if kind in types]
    if ways:
        yield f"We looked for near copies {listed(ways)}, without using the labels."
        found = evidence.audits[0].copies
        yield (
            f"We found {found.rows:,} rows that were copies or near copies, in "
            f"{counted(found.sets, 'set')}."
            if found
            else "We found none."
        )
    if split.method in ("random", "leave_out") and not split.keep:
        near = only_if(ways, ", as were near copies")
        yield f"Rows with identical features were kept together{near}."
    elif evidence.overall.without_copies:
        yield "Some copies lay on both sides of the split."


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
        name: config.design(name, None)[0].is_kept
        for name, model in config.models.items()
        if isinstance(model, Learner)
    }
    if stopping := [name for name in averages if as_learner(config.models[name]).stops_early]:
        whole = only_if(config.split.group, ", in whole groups,")
        yield (
            f"Each fit of {listed(stopping)} held out a random fifth of its own rows{whole} for "
            "early stopping. It was then trained afresh on all of them, for up to about 1.25 "
            "times the best number of epochs or rounds."
        )
    if networks := [name for name in stopping if config.models[name].training]:
        yield f"The weights of {listed(networks)} were averaged over the last epochs of that run."
    if averaged := [name for name in averages if averages[name]]:
        yield f"For {listed(averaged)}, the {count} inner fits were averaged."
    if single := [name for name in averages if not averages[name]]:
        yield f"For {listed(single)}, the model was then fitted to all training rows."


def _refit(evidence: Evidence) -> Iterator[str]:
    if evidence.refit and not evidence.is_of_the_refit:
        yield (
            "To obtain the final model, the whole procedure was repeated on "
            f"{refit_rows(evidence)}."
        )


def refit_rows(evidence: Evidence) -> str:
    assert evidence.refit_audit
    unused, total = evidence.refit_audit.partitions.get("unused"), evidence.samples
    rows = f"{total - unused.rows:,} of the {total:,} rows" if unused else f"all {total:,} rows"
    tuning = evidence.refit_audit.partitions.get("validation")
    return rows + (
        f" ({tuning.rows:,} served for tuning, and then joined the training set)" if tuning else ""
    )


@dataclass(frozen=True)
class Words:
    """All that a report says one way of one split, and another way of several.

    What is blank is not said.
    """

    rows: str
    """The name of the scored set."""
    values: str
    """Under a table: what stands beside each value."""
    subgroups: str
    """The same, under a table of subgroups."""
    intervals: str
    """For the methods: how the score and its interval were made."""
    score: str = "test"
    first_use: str = "Test set used once"
    caveat: str = ""
    counts: str = ""
    """Explains what `count_texts` writes."""
    seeds: str = ""
    small_splits: str = ""
    curves: str = ""
    band: str = ""
    threshold: str = ""
    """Goes on from "chosen on the tuning rows"."""
    each_split: str = ""
    """Goes on from a choice that every split makes for itself."""
    weight: str = "Weight"
    weights: str = ""
    external: str = ""
    """Under a table: whose predictions an external set has."""
    external_method: str = ""


def words(evidence: Evidence) -> Words:
    """An external set is scored once, though the models of several splits may predict it."""
    found = _of_one_split(evidence)
    if len(evidence.splits) > 1:
        found = _of_several_fits(found, evidence)
    if evidence.overall.splits > 1:
        found = _of_a_mean(found, evidence)
    if evidence.overall.sites_pooled:
        found = _of_left_out_sites(found, evidence)
    if evidence.overall.ensemble_uncorrected:
        found = replace(
            found,
            values=f"{found.values} The ensemble and its models are corrected for the tries.",
            caveat=f"{found.caveat} {_NOT_CORRECTED}",
        )
    return found


def _of_one_split(evidence: Evidence) -> Words:
    uncertainty, external = evidence.overall.uncertainty, evidence.external
    others = only_if(uncertainty.units <= MOST_UNITS, "studentised intervals for losses, ")
    others = "Student's interval for the slope, " if evidence.task.has_events else others
    models = "models" if evidence.is_published else "trained models"
    intervals = (
        f"95% intervals come from {uncertainty.resamples:,} bootstrap resamples of "
        f"{_resampled_units(evidence)}, with the {models} held fixed: Wilson intervals at "
        f"the effective sample size for bounded scores, {others}and expanded percentile intervals "
        "otherwise."
    )
    values = interval_note(evidence) if uncertainty.resamples else _NO_INTERVALS
    own = "validation (tuning) set" if evidence.is_validation else "test set"
    own = "validation cohort" if evidence.is_published else own
    return Words(
        rows=f"external set {external}" if external else own,
        first_use="First evaluation" if evidence.is_published else "Test set used once",
        caveat=only_if(evidence.is_published, MADE_ELSEWHERE),
        values=values,
        subgroups=values,
        intervals=only_if(uncertainty.resamples, intervals),
    )


def _of_several_fits(found: Words, evidence: Evidence) -> Words:
    count, external = len(evidence.splits), evidence.external
    return replace(
        found,
        threshold=", pooled over the splits,",
        each_split=" in each split",
        weight="Mean weight",
        weights="Each split weights the models anew"
        + only_if(evidence.refit, ", and so does the final model")
        + ".",
        external=only_if(external, "Every prediction is the mean of all splits' predictions."),
        external_method=only_if(
            external, f"For the external set, the {count} splits' ensembles were averaged."
        ),
    )


def _of_a_mean(found: Words, evidence: Evidence) -> Words:
    count, times = evidence.overall.splits, evidence.overall.times_scored
    has_intervals = evidence.overall.uncertainty.resamples
    ranges = only_if(has_intervals, " Ranges are 95% intervals.")
    kind = "periods" if evidence.config.split.variation == "periods" else "shuffled"
    method = " " + _ACROSS_SPLITS[kind].format(_resampled_units(evidence))
    if kind == "shuffled" and evidence.refit and not evidence.is_validation:
        method += " The interval is for the performance of the final model."
    counts = {
        None: "Counts are summed over the splits, so a row may count more than once.",
        1: "Counts are summed over the splits, which share no row.",
    }.get(times, f"Counts are means over each row's {times} predictions, rounded to whole rows.")
    split = evidence.config.split
    if split.has_folds and not evidence.is_validation:
        subgroups = "A subgroup is scored on its rows from all folds together"
        subgroups += only_if(
            split.repeats > 1,
            f" in each of the {split.repeats} repeats, and those scores are averaged",
        )
    else:
        subgroups = (
            f"A subgroup is scored in each of the {count} splits, and those scores are averaged"
        )
    return replace(
        found,
        rows=f"{found.rows}s"
        if evidence.is_validation or not split.has_folds
        else "cross-validated results",
        values=f"Values are means over {count} splits.{ranges or f' {_NO_INTERVALS}'}",
        subgroups=f"{subgroups}.{ranges}",
        intervals=f"We report the mean over the {count} splits.{only_if(has_intervals, method)}",
        score="cross-validated",
        first_use="Cross-validated",
        caveat=SEVERAL_SPLITS,
        counts=counts,
        seeds="The seeds' mean and sd are taken within each split, then averaged.",
        small_splits="A mean over small splits can differ from what their summed counts give.",
        curves=" All splits' predictions are taken together.",
        band=" The band is pointwise, and leaves out the variation between fits.",
        threshold=" in each split",
    )


def _of_left_out_sites(found: Words, evidence: Evidence) -> Words:
    sites = f"the values of {evidence.quoted(evidence.config.split.column)}"
    ranges = (
        "Ranges are 95% intervals." if evidence.overall.uncertainty.resamples else _NO_INTERVALS
    )
    return replace(
        found,
        values=f"Values are pooled over {sites} by meta-analysis. {ranges}",
        subgroups=f"A subgroup's scores are pooled over {sites}. {ranges}",
        intervals=f"We pooled the scores of {sites} by {META_ANALYSIS}",
        seeds="The seeds' mean and sd are those of their pooled scores.",
        curves=" All sites' rows are taken together, so it can differ from the pooled scores.",
        small_splits="A pooled score can differ from what the summed counts give.",
    )


def interval_note(evidence: Evidence) -> str:
    """Say what the intervals of a single split's scores are."""
    count = span([its.uncertainty.units for its in evidence.by_split])
    return f"Ranges are 95% intervals from resampling {_resampled_units(evidence, count)}."


def _resampled_units(evidence: Evidence, count: str = "") -> str:
    unit = evidence.overall.uncertainty.unit
    count = count or f"{evidence.overall.uncertainty.units:,}"
    if unit == "cluster":
        return (
            f"{count} clusters of rows with the same "
            f"{evidence.quoted(evidence.config.evaluate.cluster)}"
        )
    if unit != "group":
        return "the rows" if unit == "sample" else f"{count} blocks in time"
    if group := evidence.config.split.group:
        if evidence.audits[0].copies and not evidence.external:  # They can join two groups.
            return f"the {count} groups that share a value of {evidence.quoted(group)} or a copy"
        return f"the {count} values of {evidence.quoted(group)}"
    kind = "scaffold" if evidence.config.split.method == "scaffold" else "features"
    return f"the {count} sets of rows with the same {kind}"


def count_texts(counts: Iterable[float], evidence: Evidence) -> list[str]:
    """Write counts that were summed over the splits as whole rows.

    Their running total is what is rounded, so the cells of each true class still add up to it.
    """
    totals = (round(its / evidence.times_scored) for its in accumulate(counts, initial=0))
    return [f"{after - before:,}" for before, after in pairwise(totals)]


def listed_splits(evidence: Evidence) -> dict[str, Metrics]:
    """Return the splits that are worth a line: periods, or a few random folds."""
    count, is_random = evidence.overall.splits, evidence.config.split.variation == "shuffled"
    if count == 1 or evidence.overall.sites_pooled or (is_random and count > _FEW_SPLITS):
        return {}
    return dict(zip(evidence.split_names, evidence.by_split, strict=True))
