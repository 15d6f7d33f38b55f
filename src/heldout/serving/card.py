"""model-card.md: what an exported model is, how it scored, and what its files give away.

It is written from numbers and settings. It quotes no row.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from heldout.config.study import Config
from heldout.core.disclosure import FEWEST_ROWS
from heldout.core.task import described, metric_name
from heldout.encoders import Pretrained
from heldout.ensemble.predictor import Calibrated
from heldout.evaluation.results import OPTIMISTIC, SEVERAL_SPLITS, Metrics
from heldout.phrases import counted, listed, only_if, setting
from heldout.report.sections.weights import costs_in_words
from heldout.report.wording import (
    about_tries,
    estimate,
    number,
    source_of,
    with_article,
    without_copies,
)
from heldout.serving.manifest import MANIFEST, Manifest
from heldout.storage.layout import ENCODERS

CARD, REQUIREMENTS = "model-card.md", "requirements.txt"
_COPIES = "Copies or near copies lie on both sides of the split, and can flatter these scores."
_OTHERS_THRESHOLD = "The threshold was fitted for the ensemble. The scores below are at it."
_OWN_THRESHOLD = "Each split chose a threshold of its own, and its scores are at that one."
_TRACES = {
    MANIFEST: "The names of columns, classes and categories, and each column's rounded range.",
    "preprocessing.json": "Category names, and each number's mean and spread. For molecules, "
    f"quantiles of their descriptors. For text, the n-grams of {FEWEST_ROWS} rows or more.",
    "glm.json": "Coefficients by category name, means, and the knots of splines, which can be "
    "rows' numbers.",
    "equation.json": "The published terms and coefficients, and any updated intercept and slope.",
    "trees.zip": "Category names, with their effects on the outcome. Up to 65 real values of each "
    "numeric column, its extremes included, so many such files together can hold most of a small "
    "table's numbers. A small leaf can give one row's outcome.",
    "best.pt": "Category names, any bin edges, and whatever your own code stored. A network's "
    "weights can memorise rows.",
    "estimator.skops": "Whatever the estimator learned, such as its trees' cut points or the "
    "words of a text.",
}


def model_card(
    manifest: Manifest,
    config: Config,
    sets: Mapping[str, Metrics],
    looks: int,
    needs: Sequence[str],
    keepers: Sequence[str],
    encoders: Mapping[str, Pretrained],
    model: str | None = None,
) -> str:
    """`sets` are those with current scores, and `looks` counts the ledger's at the test set.

    `keepers` are the models that keep training rows. `encoders` has the study's, by name.
    `model` is one that is exported in the ensemble's place.
    """
    schema = manifest.inputs.columns
    types, alone = schema.types, None if [model] == config.in_the_ensemble else model
    parts = [
        "# Model card" + only_if(config.report.title, f": {_text(config.report.title)}"),
        *(
            f"**This export holds training rows**, which the model {_text(name)} needs in order "
            "to predict. Share it only with those who may see the data."
            for name in keepers
        ),
        *_model(manifest, config),
        *only_if(alone and not isinstance(config.select.threshold, float), [_OTHERS_THRESHOLD]),
        *only_if(
            config.split.is_several
            and manifest.threshold is not None
            and not isinstance(config.select.threshold, float),
            [_OWN_THRESHOLD],
        ),
        *_encoders(manifest, config, encoders),
        "## Scores",
        *_how_scored(config, max((its.splits for its in sets.values()), default=1)),
        *only_if("test" not in sets, [_without_a_test_score(looks)]),
        *(
            part
            for rows, its in reversed([*sets.items()])
            for part in _scores(rows, its, alone, config)
        ),
        "## Using it",
        f"Install the versions in {REQUIREMENTS}: {listed(map(_text, needs))}. heldout is not on "
        "PyPI, so install it first, from its repository or a wheel. Then call "
        "`heldout.load_model(FOLDER)`, or run `heldout predict new.csv --output out.csv -d FOLDER`."
        + only_if(manifest.own_files, " Both run the Python files in code/, so read those first."),
        "New rows need these columns, in any order."
        + only_if(schema.id, f" A file also needs IDs, in {_text(schema.id)}."),
        *only_if(
            schema.is_one_image,
            ["Or give `heldout predict` a folder of images in place of new.csv."],
        ),
        _table(["Column", "Type"], ([_text(n), types.get(n, "list")] for n in schema.sources)),
    ]
    if config.split.is_none:
        parts += ["## Traces of the study's rows", f"Only {MANIFEST} has any. {_TRACES[MANIFEST]}"]
        return "\n\n".join(parts) + "\n"
    parts += [
        "## Traces of the training rows",
        "heldout copied no table, ID column or prediction here. It names no feature's category "
        f"that has fewer than {FEWEST_ROWS} training rows, unless the config does, and it "
        "stores no row's own date. (Fits from earlier releases can do both.) "
        + only_if(schema.lists, f"An item of a list is named if {FEWEST_ROWS} rows have it. ")
        + "But a fitted "
        "model reflects its training rows, and these files can carry traces of them.",
        _table(["File", "Can hold"], _traces(manifest)),
    ]
    return "\n\n".join(parts) + "\n"


def _model(manifest: Manifest, config: Config) -> Iterator[str]:
    schema, threshold, conformal = manifest.inputs.columns, manifest.threshold, manifest.conformal
    task = schema.task
    facts = {
        "Task": described(task),
        "Outcome": listed(schema.labels),
        "Classes": ", ".join(task.classes),
        "Positive class": task.positive,
        "Code of an event": schema.event_word,
        "Codes of competing events": ", ".join(schema.competing),
        "Calibration": next(manifest.predictor.each(Calibrated)).calibration.method,
        "Threshold": threshold is not None and setting(threshold),
        "Conformal level": conformal and conformal.level,
    }
    yield "\n".join(f"- {name}: {_text(fact)}" for name, fact in facts.items() if fact)
    if schema.weight:
        learned = only_if(not config.split.is_none, "predictions and ")
        yield (
            f"The study's rows were weighted by {_text(schema.weight)}, so the {learned}scores are "
            "for the population that they stand for. In an external set without that column, each "
            "row counts once. New rows need no weight."
        )
    weights = sorted(manifest.model_weights().items())
    columns = {n: f", in {listed(its.column)}" for n, its in config.column_scores().items()}
    rows = (
        [_text(n), _text(config.models[n].family() + columns.get(n, "")), f"{w:.3g}"]
        for n, w in weights
    )
    yield _table(["Model", "Kind", "Weight"], rows)


def _encoders(
    manifest: Manifest, config: Config, encoders: Mapping[str, Pretrained]
) -> Iterator[str]:
    uses = defaultdict(set)
    for member in manifest.members:
        model = config.model(member.model)
        for name in model.encoders:
            way = "frozen" if name in model.frozen.values() else "fine-tuned"
            uses[name].add(f"{way} in {_text(member.model.partition('/')[0])}")
    for name, its in sorted(uses.items()):
        source = f", {source_of(encoders[name])}," if name in encoders else ""
        yield f"The pretrained encoder {_text(name)}{source} is {listed(sorted(its))}."


def _how_scored(config: Config, count: int) -> Iterator[str]:
    split = config.split
    if split.is_none:
        yield (
            "The model was made elsewhere, and nothing in it was fitted to the study's rows. All "
            "of them are test rows."
        )
        return
    kind = f"{split.folds}-fold cross-validation" if split.folds else counted(count, "split")
    yield (
        f"The rows were divided by the method `{split.method}`"
        + only_if(split.column, f" on {_text(split.column)}")
        + f", with {kind}"
        + only_if(split.folds and split.repeats > 1, f", repeated {split.repeats} times")
        + "."
        + only_if(split.group, f" Rows with the same {_text(split.group)} stayed together.")
        + only_if(split.inner_folds, f" Choices were made on {split.inner_folds} inner folds.")
        + only_if(split.is_several, f" {SEVERAL_SPLITS}")
    )
    if split.refit or split.is_several:
        final = "was refitted on all rows" if split.refit else "is the mean of the splits' models"
        yield (
            f"The exported model {final}. The scores are those of the splits' own models. The "
            "test scores serve as an estimate for it, and the validation scores are optimistic."
        )


def _without_a_test_score(looks: int) -> str:
    if not looks:
        return "**This model has no test score**: the ledger has no look at its test set."
    return (
        f"**This card has no test score**: the ledger has {counted(looks, 'look')} at the test "
        "set, but its results were out of date when the model was exported."
    )


def _scores(rows: str, scores: Metrics, alone: str | None, config: Config) -> Iterator[str]:
    splits, size = scores.splits, counted(scores.samples, "row")
    looks = scores.looks or 1
    use = only_if(scores.is_first_evaluation, "This is the first evaluation on these rows.")
    if rows == "validation":
        use = OPTIMISTIC
    elif looks > 1:
        use = f"These rows have been used {looks} times, so the scores may be optimistic."
    if (scores.results or 1) > 1:
        use += f" Scoring them with the same settings has given {scores.results} results."
    yield f"### {_text(rows[0].upper() + rows[1:])}"
    how = only_if(splits > 1, f", as the mean of {splits} splits")
    if scores.sites_pooled:
        how = f" of {splits} left-out sites, pooled by a random-effects meta-analysis"
    about, cautions = about_tries(scores), list(_cautions(scores))
    if alone and scores.ensemble_uncorrected:
        done = "corrected" if alone in config.in_the_ensemble else "not corrected"
        about = f"These scores are {done} for the choice among {scores.tries_recorded:,} tries."
    yield " ".join([f"Scored on {size}{how}.", *f"{use} {about}".split()])
    if alone:
        cautions[:0] = only_if(
            cautions, ["The next figures are the ensemble's, and bear on this model too."]
        )
        scores = scores.model_copy(
            update={"ensemble": scores.models[alone].ensemble, "calibration": None}
        )
    yield from cautions
    if scores.calibration and not scores.sites_pooled:
        yield "Calibration is measured on the rows of all splits together."

    def cells(metric: str) -> list[str]:
        score = scores.shown_score(metric)
        has_baseline = score is scores.ensemble and metric in scores.baseline.metrics
        own = estimate(score, metric, score.metrics[metric])
        baseline = only_if(has_baseline, estimate(scores.baseline, metric, own.like).text)
        return [metric_name(metric), own.text, own.uncertainty, baseline]

    names = sorted(scores.ensemble.metrics, key=lambda name: name != scores.metric)
    defined = (name for name in names if scores.shown_score(name).metrics[name] is not None)
    header = ["Metric", "Score", "95% interval", "Baseline without features"]
    yield _table(header, map(cells, defined))
    if costs := scores.added.costs:
        yield f"Cost is per row, with {costs_in_words(costs)}."
    for name, own in scores.added.own.items():
        way = "higher" if own.higher_is_better else "lower"
        yield f"{_text(own.function)} defines {_text(name)}, of which {way} is better."


def _cautions(scores: Metrics) -> Iterator[str]:
    for sentence in without_copies(scores):
        yield f"**{_COPIES}** {sentence}"
    if ends := scores.new_site.get(scores.metric):
        interval = " to ".join(number(end, ends[1]) for end in ends)
        name = with_article(metric_name(scores.metric), "the")
        yield f"At a new site, the 95% prediction interval of {name} is {interval}."
    for column, sites in scores.sites.items():
        if sites.is_batch:
            within = estimate(sites.pooled, scores.metric).text
            yield (
                f"The outcome follows {_text(column)}, and within its values "
                f"{with_article(metric_name(scores.metric), 'the')} is {within}."
            )


def _traces(manifest: Manifest) -> Iterator[list[str]]:
    own = [os.path.normpath(Path(manifest.code_folder, name)) for name in manifest.own_files]
    stored = [Path(name) for name in manifest.files.keys() - own]
    encoders = [
        path for path in stored if path.is_relative_to(Path(manifest.fits_folder, ENCODERS))
    ]
    fits = sorted({path.name for path in stored if path not in encoders})
    yield [MANIFEST, _TRACES[MANIFEST]]
    for name in fits:
        yield [f"each {name} in fits/", _TRACES.get(name, "Whatever the model has learned.")]
    if encoders:
        yield [f"fits/{ENCODERS}/", "Pretrained encoders, unchanged and under their own licences."]
    for name in own:
        yield [_text(name), "Anything: it is the study's own file, copied as it is."]


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _text(value: object) -> str:
    """Keep Markdown from reading a user's text as a link, a tag or the end of a cell."""
    return re.sub(r"[\\`*_\[\]<>|&~$:@]", r"\\\g<0>", " ".join(str(value).split()))
