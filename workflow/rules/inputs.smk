"""The input functions: which files a job needs, given the config and its wildcards."""

from heldout.config.models import ImportedPredictions, Network, Sklearn, has_dataset
from heldout.workflow import paths
from heldout.workflow.plan import check_user_file, splits_of
from heldout.workflow.receipts import Trail
from heldout.workflow.settings import predicting


def user_files(*names, may_be_folder=False):
    """Refuse a file that is missing, unless another rule makes it."""
    files = [str(Path(name)) for name in names if name]
    for path in files:
        if not adapter.is_made_by_another_rule(path):
            with without_traceback():
                check_user_file(Path(path), may_be_folder=may_be_folder)
    return files


def splits():
    if study.split.method == "leave_out":
        checkpoints.list_splits.get()
    return splits_of(study)


def per_split(pattern):
    """An input function for a file of every split."""
    return lambda wildcards: collect(pattern, split=splits(), **wildcards)


def per_member(folder):
    return paths.members(study, folder)


def of_kind(*kinds):
    return paths.names_where(study, lambda model: isinstance(model, kinds))


def model_files(wildcards):
    return user_files(*paths.own_files(study, wildcards.model), may_be_folder=True)


def rows_for_dataset(wildcards):
    model, folder = study.model(wildcards.model), f"results/split-{wildcards.split}"
    if not has_dataset(model):
        return {}
    return {
        "samples": "results/samples.parquet",
        "assignment": f"{folder}/assignment.parquet",
        "preprocessing": f"{folder}/preprocessing.json",
    }


def member_weights(wildcards):
    with without_traceback():
        return paths.weights(study, dict(wildcards))


def imported_file(wildcards):
    return user_files(predicting(study, dict(wildcards))["file"])


def candidates_predictions(wildcards):
    folder = f"results/split-{wildcards.split}/validation/predictions"
    return paths.members(study, folder, study.candidates(wildcards.model))


def deciding_files(wildcards):
    files = paths.deciding_files(study, splits(), wildcards.get("name"))
    return user_files(*files, may_be_folder=True)


def own_opening(wildcards):
    return "results/test/opening.json" if wildcards.partition == "test" else []


def own_count(wildcards):
    return "results/test/looks.json" if wildcards.partition == "test" else []


def why_inputs_are_stale(wildcards, input):
    """A param. Snakemake works it out again when the job is about to start."""
    return plan.why_stale(map(str, input), Trail())


def training_files(file, *kinds):
    """An input function for a file of every run. A grid's winner is not known yet, so all count."""
    candidates = [name for name, model in study.all_candidates().items() if isinstance(model, kinds)]
    pattern = "results/split-{split}/runs/{model}/seed-{seed}/{file}"
    return lambda wildcards: collect(pattern, split=splits(), model=candidates, seed=study.seeds, file=file)


def slider_files(wildcards):
    """Only a binary study's validation page has a threshold slider."""
    if wildcards.partition != "validation" or not study.task.has_threshold:
        return {}
    return {
        "samples": "results/samples.parquet",
        "assignments": collect("results/split-{split}/assignment.parquet", split=splits()),
        "ensembles": collect("results/split-{split}/validation/ensemble.parquet", split=splits()),
    }
