trained_models = study.models.keys() - study.imported().keys() - study.column_scores().keys()


rule predict:
    """Predict test or external rows with one member. A test set must be open."""
    input:
        unpack(its(Inputs.rows)),
        unpack(its(Inputs.fits)),
        model=its(Inputs.models),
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
        # Those that have predicted the outer folds are left with the external sets.
        model=f"(?:{SPLIT})/{any_of(trained_models)}|{any_of(trained_models - {*study.kept_for_tries})}",
        scored=TESTED_ON,
    conda:
        environment
    threads: need("predict", "threads")
    resources:
        **model_limits_of("predict"),
    group:
        group_of("predict")
    message:
        "Predicting {params.rows} with {wildcards.model}, seed {wildcards.seed}"
    script:
        "../../scripts/predict.py"


for partition, pattern in (("validation", TUNED_ON), ("test", f"{NUMBERED_SPLIT}/test")):

    rule:
        """File the predictions that members made as they trained, or for the record of a try."""
        name:
            f"gather_{partition}_predictions"
        input:
            unpack(its(Inputs.rows)),
            unpack(its(Inputs.predicted)),
        output:
            predictions=gathered_files(study, partition),
            receipt=update(receipt_of("gather_predictions")),
        params:
            recipe=recipe_of("gather_predictions"),
            rows=rows_in_words,
        log:
            log_of("gather_predictions"),
        wildcard_constraints:
            scored=pattern,
        priority: 1
        conda:
            "../../envs/heldout.yaml"
        localrule: True
        message:
            "Gathering the members' predictions for {params.rows}"
        script:
            "../../scripts/gather_predictions.py"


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


rule score_column:
    """Take a score that the table holds as predictions for those rows. A test set must be open."""
    input:
        unpack(its(Inputs.rows)),
        study=layout.samples,
        study_assignment=its(Inputs.assignments),
        audited=layout.audit,
        opening=its(Inputs.opening),
    output:
        predictions=layout.scored().predictions(),
        receipt=receipt_of("score_column"),
    params:
        recipe=recipe_of("score_column"),
        rows=rows_in_words,
    log:
        log_of("score_column"),
    wildcard_constraints:
        model=OF_A_SPLIT + any_of(study.column_scores()),
    # A blank or misspelt column then stops the run before the long jobs start.
    priority: 1
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Taking the score of {wildcards.model} for {params.rows}"
    script:
        "../../scripts/score_column.py"
