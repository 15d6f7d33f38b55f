"""The functions that rules call with a job's wildcards."""

from heldout.study.plan import has_coefficients
from heldout.study.plan import selecting_models
from heldout.workflow.inputs import Inputs
from heldout.workflow.inputs import any_of, gathered_files
from heldout.study.plan import splits_of
from heldout.study.study import Study
from heldout.workflow.inputs import training_rules


def its(files):
    """An input function, from a method of `Inputs`."""

    def of_a_job(wildcards):
        return adapter.inputs_of(files, wildcards, splits)

    return of_a_job


def splits():
    if study.split.method == "leave_out":
        checkpoints.list_splits.get()
    return splits_of(study, adapter.plan.layout)


def script_for(stage):
    return f"../../scripts/{script_of(stage)}"


def checkpoint_seconds(wildcards):
    return (study.model(wildcards.model).training or study.train).checkpoint_seconds


def trackers(wildcards):
    training = study.model(wildcards.model).training
    return training.log if training else []


def encoder_name(wildcards):
    return study.encoders[wildcards.encoder]


def rows_in_words(wildcards):
    return JobKey.of(wildcards).rows_in_words()


def why_inputs_are_stale(wildcards, input):
    """Snakemake works this param out again when the job is about to start."""
    names = [adapter.prefix.name_of(str(path)) for path in input]
    return adapter.config_files.why_edited() or str(Study.of(adapter.plan).why_stale(names) or "")
