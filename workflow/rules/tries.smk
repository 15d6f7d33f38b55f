rule predict_folds:
    """Predict every split's test rows with one model and seed. Nothing scores them before `final`."""
    input:
        unpack(its(Inputs.held_out_rows)),
        unpack(its(Inputs.fits)),
        grids=its(Inputs.grids),
        files=its(Inputs.model_files),
    output:
        predictions=layout.outer_folds(),
        receipt=receipt_of("predict_folds"),
    params:
        recipe=recipe_of("predict_folds"),
    log:
        log_of("predict_folds"),
    wildcard_constraints:
        # A sealed test set is never predicted before it is opened.
        model=any_of(study.kept_for_tries),
    priority: 1
    conda:
        environment
    threads: need("predict_folds", "threads")
    resources:
        **model_limits_of("predict_folds"),
    group:
        group_of("predict_folds")
    message:
        "Predicting the outer folds with {wildcards.model}, seed {wildcards.seed}, to keep this try"
    script:
        "../../scripts/predict_folds.py"


# The ledger and the kept predictions are no outputs, so that no clean-up by Snakemake removes them.
rule keep_try:
    """Write the try to its ledger, before its validation score is shown."""
    input:
        unpack(its(Inputs.held_out_rows)),
        selections=its(Inputs.selections),
        models=its(Inputs.models),
        ensembles=its(Inputs.ensembles),
        folds=its(Inputs.outer_folds),
        files=its(Inputs.deciding_files),
        metric_files=its(Inputs.headline_file),
    output:
        tries=layout.tries,
        receipt=receipt_of("keep_try"),
    params:
        recipe=recipe_of("keep_try"),
    log:
        log_of("keep_try"),
    priority: 1
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Putting this try on record"
    script:
        "../../scripts/keep_try.py"
