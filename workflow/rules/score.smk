rule build_metrics:
    """Score the members, the ensembles and the baseline, with intervals."""
    input:
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        selection="results/split-{split}/selection.json",
        members=per_member("results/split-{split}/{partition}/predictions"),
        ensemble="results/split-{split}/{partition}/ensemble.parquet",
        looks=own_count,
    output:
        metrics="results/split-{split}/{partition}/metrics.json",
        receipt=receipt_of("build_metrics"),
    params:
        recipe=recipe_of("build_metrics"),
    log:
        log_of("build_metrics"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **LIMITS,
    message:
        "Scoring {wildcards.partition} rows of split-{wildcards.split}"
    script:
        "../../scripts/build_metrics.py"


rule pool_folds:
    """Gather the folds' test predictions in one file."""
    input:
        ensembles=per_split("results/split-{split}/test/ensemble.parquet"),
    output:
        pooled="results/test/out_of_fold.parquet",
        receipt=receipt_of("pool_folds"),
    params:
        recipe=recipe_of("pool_folds"),
    log:
        log_of("pool_folds"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Pooling the folds' test predictions"
    script:
        "../../scripts/pool_folds.py"
