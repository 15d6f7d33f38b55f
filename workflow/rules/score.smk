rule build_metrics:
    """Score the members, the ensembles and the baseline, with intervals."""
    input:
        unpack(its(Inputs.rows)),
        audits=its(Inputs.audits),
        selection=its(Inputs.choices),
        members=its(Inputs.members),
        ensemble=layout.scored().ensemble,
        looks=its(Inputs.looks),
        tries=its(Inputs.tries),
        metric_files=its(Inputs.metric_files),
    output:
        metrics=layout.scored().metrics,
        receipt=receipt_of("build_metrics"),
    params:
        recipe=recipe_of("build_metrics"),
        rows=rows_in_words,
    log:
        log_of("build_metrics"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **limits_of("build_metrics"),
    group:
        group_of("build_metrics")
    message:
        "Scoring {params.rows}"
    script:
        "../../scripts/build_metrics.py"


rule pool_metrics:
    """Give one score, with one interval, for the validation or test rows of all splits."""
    input:
        samples=layout.samples,
        assignment=its(Inputs.assignments),
        audits=its(Inputs.audits),
        selection=its(Inputs.selections),
        members=its(Inputs.members),
        ensemble=its(Inputs.scored_ensembles),
        looks=its(Inputs.looks),
        tries=its(Inputs.tries),
        metric_files=its(Inputs.metric_files),
    output:
        metrics=layout.set().metrics,
        receipt=receipt_of("pool_metrics"),
    params:
        recipe=recipe_of("pool_metrics"),
    log:
        log_of("pool_metrics"),
    wildcard_constraints:
        set=PARTITION,
    priority: 1
    conda:
        "../../envs/heldout.yaml"
    resources:
        **limits_of("pool_metrics"),
    message:
        "Scoring the {wildcards.set} rows of all splits together"
    script:
        "../../scripts/build_metrics.py"


rule pool_folds:
    """Gather the folds' test predictions in one file."""
    input:
        ensembles=its(Inputs.test_ensembles),
    output:
        pooled=layout.set("test").out_of_fold,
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
