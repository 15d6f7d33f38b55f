"""What a job asks for: memory, minutes, threads, a GPU and an environment."""

from heldout.workflow.needs import needs_of


def need(key):
    """A resource's function. Without an estimate, the profile's default stands."""

    def value(wildcards, input, attempt, rulename):
        needs = needs_of(rulename, dict(wildcards), input, attempt, study)
        if key == "gpu_model" and not needs.get("gpu"):
            return None  # Slurm would be asked for none of that model, as in --gpus=a100:0.
        defaults = workflow.resource_settings.default_resources
        if key in needs or not defaults:
            return needs.get(key)
        job = {"input": input, "attempt": attempt, "threads": 1, "rulename": rulename}
        return defaults.get(key).evaluate(wildcards, **job, async_run=workflow.async_run).value

    return value


LIMITS = {key: need(key) for key in ("mem_mb", "runtime")}
MODEL_LIMITS = LIMITS | {
    key: need(key) for key in {"gpu", "gpu_model", *paths.resource_keys(study)} - {"threads"}
}


def environment(wildcards):
    own = study.model(wildcards.model).conda
    if own is None:
        return "../../envs/heldout.yaml"
    return str(Path(own).absolute()) if Path(own).exists() else own
