"""Evidence for a report, made up in process: real scores and choices, but no training."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from heldout.audit.record import Audit, Labels, Partition
from heldout.config.study import Config
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, average
from heldout.core.task import task_for
from heldout.ensemble.members import weighted
from heldout.ensemble.selection import choose
from heldout.evaluation.characteristics import Characteristics, Contrast, characteristic
from heldout.evaluation.scoring import build_metrics
from heldout.explain.explanation import Explanation, Importance, PartialDependence
from heldout.models.learner import NetworkRun
from heldout.report.evidence import Evidence
from heldout.report.files import write_pages
from heldout.report.runs import MemberRun
from heldout.report.sweep import sweep
from heldout.storage.layout import SetFolder
from heldout.storage.parquet import write_table
from tests.support.predictions import BINARY, column, labelled, side_by_side


def several(task, names):
    return task_for(task.kind, targets=dict.fromkeys(names, task))


def labels_and_members(task, config, size, random):
    if task.kind == "multiclass":
        labels = 1.0 * random.permutation(np.arange(size) % task.n_outputs)
        signal = 3 * np.eye(task.n_outputs)[labels.astype(int)]
    else:
        labels = random.normal(size=(size, task.n_outputs))
        labels = 1.0 * (labels > 0.5) if task.kind == "binary" else 50 + 10 * labels
        signal = 2 * labels - 1.5 if task.kind == "binary" else labels
        labels = labels if task.targets else labels[:, 0]
    signal = signal + random.normal(size=signal.shape)

    def member(noise):
        return Predictions.from_outputs(task, signal + noise * random.normal(size=signal.shape))

    return labels, {
        name: [member(0.5 + rank / 5) for _ in config.seeds_of(name)]
        for rank, name in enumerate(config.models)
    }


def audit_of(task, size, feature, held_out):
    def labels(its_task):
        return dict.fromkeys(its_task.classes, size // max(1, len(its_task.classes)))

    part = Partition(
        rows=size,
        groups=size,
        classes=labels(task),
        targets={
            name: Labels(rows=size, classes=labels(its)) for name, its in task.targets.items()
        },
        features={feature: {"levels": 1, "top": {feature: size}}},
    )
    partitions = dict.fromkeys(["train", "validation", "test"], part)
    checked = {"id_overlap": 3 * size, "target_leak": 1}
    return Audit(partitions=partitions, held_out=held_out, findings=[], checked=checked)


def characteristics_of(word, size):
    contrast = Contrast(
        groups=[("All", size)], characteristics=[characteristic(word, [column([word] * 3)])]
    )
    return Characteristics(
        by_outcome=contrast,
        against_development=None,
        parameters={word: 4},
    )


def run_of(train, split, seed, folder):
    epochs = np.arange(1, 201)
    noise = np.random.default_rng([split, seed]).normal(0, 0.004, len(epochs))
    loss = 0.3 + 0.4 * np.exp(-epochs / 20) + epochs / 2000 + noise
    path = folder / f"history-{split}-{seed}.parquet"
    if not path.exists():
        columns = {"train_loss": loss - epochs / 1200, "validation_loss": loss, "score": 1 - loss}
        write_table(path, pa.table(columns), {})
    ending = NetworkRun.model_construct(
        monitor=train.monitor,
        best_epoch=int(loss.argmin()) + 1,
        stopped_epoch=200,
        stopped_early=False,
        own={},
        parameters=1200,
    )
    return MemberRun(split, seed, train, ending, path)


def made_up(folder, task=BINARY, *, partition="test", size=120, looks=1, word="site", **sections):
    """`word` is used wherever a user's text can go. `sections` are those of the config."""
    data = {"path": "table.csv", "target": list(task.targets) or word, "task": task.kind}
    defaults = {"data": data, "seeds": [0, 1], "evaluate": {"bootstrap": 20}}
    config = Config.model_validate(defaults | sections)
    select = config.select.model_copy(update={"metric": config.metric})
    is_left_out = config.split.method == "leave_out"
    splits = range(2 if is_left_out else config.split.count)

    def on_record(metrics):
        if partition == "validation":
            return metrics
        return metrics.with_looks(looks, results=1).model_copy(update={"tries": 1})

    results, selections, sweeps, by_split = [], [], [], []
    for split in splits:
        labels, members = labels_and_members(task, config, size, np.random.default_rng(split))
        models = {name: average(seeds) for name, seeds in members.items()}
        selections.append(chosen := choose(select, models, Outcome(labels), Outcome(labels)))
        ensemble = chosen.calibration.apply(weighted(models, chosen.weights))
        entries = labelled(
            labels,
            members,
            partition=partition,
            ensemble=ensemble,
            threshold=chosen.threshold,
            metric=config.metric,
            is_threshold_fitted=chosen.is_threshold_fitted,
            best_model=chosen.best_model,
            reference=config.evaluate.reference,
            slices={word: {word: np.arange(size) % 2 == 0, "rest": np.arange(size) % 2 == 1}},
        )
        entries = replace(entries, ids=column(f"{word}{row}" for row in range(size)))
        by_split.append(entries)
        results.append(on_record(build_metrics(entries, config.evaluate.bootstrap)))
        if task.kind == "binary" and task.targets:
            for name, _, outcome, its in ensemble.of_targets(Outcome(labels)):
                sweeps.append(sweep(outcome, its.values[:, 0], chosen.threshold[name], split, name))
        elif task.kind == "binary":
            sweeps.append(sweep(Outcome(labels), ensemble.values[:, 0], chosen.threshold, split))

    audits = [audit_of(task, size, word, word if is_left_out else None) for _ in splits]
    overall = results[0]
    if len(splits) > 1:
        together = side_by_side(by_split, config.split.variation)
        if is_left_out:
            sites = {word: np.arange(2 * size) < size, "rest": np.arange(2 * size) >= size}
            together = replace(together, sites={config.split.column: sites})
        overall = on_record(build_metrics(together, config.evaluate.bootstrap))
    return Evidence(
        config=config,
        task=task,
        samples=3 * size,
        unlabelled=0,
        columns={word: "categorical"},
        overall=overall,
        splits=splits,
        by_split=results,
        audits=audits,
        selections=selections,
        runs={
            name: [run_of(train, split, seed, folder) for split in splits for seed in config.seeds]
            for name, train in config.trainings().items()
        },
        sweeps=sweeps,
        characteristics=characteristics_of(word, 3 * size),
        explanation=Explanation(
            metric=config.metric,
            samples=size,
            permutations=1,
            importance=[
                Importance(model="ensemble", column=word, importance=0.1, low=0.05, high=0.2)
            ],
            dependence=[
                PartialDependence(
                    column=word, kind="categorical", values=[word, "b"], means={"": [0.2, 0.6]}
                )
            ],
        ),
        hashes={word: "0" * 64},
        versions={"heldout": "0.1.0", "torch": "2.0"},
    )


def written(evidence, folder):
    write_pages(SetFolder(folder), evidence)
    return folder / "report.html"
