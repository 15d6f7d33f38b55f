rule predict:
    """Predict validation, test or external rows with one member. A test set must be open."""
    input:
        unpack(its(Inputs.rows)),
        unpack(its(Inputs.member)),
        files=its(Inputs.model_files),
        opening=its(Inputs.opening),
    output:
        predictions=layout.scored().predictions(),
        receipt=receipt_of("predict"),
    params:
        recipe=recipe_of("predict"),
        rows=rows_in_words,
    log:
        log_of("predict"),
    wildcard_constraints:
        model=OF_A_SPLIT + any_of(study.models.keys() - study.imported().keys()),
    conda:
        environment
    threads: need("predict", "threads")
    resources:
        **model_limits_of("predict"),
    message:
        "Predicting {params.rows} with {wildcards.model}, seed {wildcards.seed}"
    script:
        "../../scripts/predict.py"


rule import_predictions:
    """Take another tool's predictions for those rows. A test set must be open."""
    input:
        unpack(its(Inputs.rows)),
        audited=layout.audit,
        given=its(Inputs.imported_file),
        opening=its(Inputs.opening),
    output:
        predictions=layout.scored().predictions(),
        receipt=receipt_of("import_predictions"),
    params:
        recipe=recipe_of("import_predictions"),
        rows=rows_in_words,
    log:
        log_of("import_predictions"),
    wildcard_constraints:
        model=OF_A_SPLIT + any_of(study.imported()),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Importing the predictions of {wildcards.model} for {params.rows}"
    script:
        "../../scripts/import_predictions.py"
