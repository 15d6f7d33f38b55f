"""What a job asks for: memory, minutes, threads, a GPU and an environment."""

from heldout.workflow.needs import is_small, needs_of


def need(stage, key):
    """A resource's function. Without an estimate, the profile's default stands."""

    def value(wildcards, input, attempt, rulename):
        needs = needs_of(stage, JobKey.of(wildcards), input, attempt, study)
        if key == "gpu_model" and not needs.get("gpu"):
            return None  # Slurm would be asked for none of that model, as in --gpus=a100:0.
        if key in needs:
            return needs[key]
        return adapter.default_resource(key, wildcards, input=input, attempt=attempt, rulename=rulename)

    return value


def limits_of(stage, *more):
    return {key: need(stage, key) for key in ("mem_mb", "runtime", *more)}


def model_limits_of(stage):
    given = {key for model in study.trainable().values() for key in model.resources.given()}
    return limits_of(stage, *{"gpu", "gpu_model", *given} - {"threads"})


def group_of(stage):
    """Small jobs share a cluster's submission, if the profile says how many of this stage may."""

    def group(wildcards):
        is_shared = adapter.may_group(stage) and is_small(JobKey.of(wildcards), study, adapter.plan.layout.root)
        return stage if is_shared else None

    return group


def environment(wildcards):
    own = study.model(JobKey.of(wildcards).model).conda
    if own is None:
        return "../../envs/heldout.yaml"
    file = adapter.plan.layout.root / own
    return str(file) if file.exists() else own
