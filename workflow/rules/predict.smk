rule predict:
    """Predict one partition with one member. The test partition must be open."""
    input:
        unpack(member_weights),
        files=model_files,
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        preprocessing="results/split-{split}/preprocessing.json",
        opening=own_opening,
    output:
        predictions="results/split-{split}/{partition}/predictions/{model}/seed-{seed}.parquet",
        receipt=receipt_of("predict"),
    params:
        recipe=recipe_of("predict"),
    log:
        log_of("predict"),
    wildcard_constraints:
        model=of_kind(Network, Sklearn),
    conda:
        environment
    threads: need("threads")
    resources:
        **MODEL_LIMITS,
    message:
        "Predicting {wildcards.partition} rows of split-{wildcards.split} with {wildcards.model}, seed {wildcards.seed}"
    script:
        "../../scripts/predict.py"


rule import_predictions:
    """Take another tool's predictions for one partition. The test partition must be open."""
    input:
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        audited="results/audit.json",
        given=imported_file,
        opening=own_opening,
    output:
        predictions="results/split-{split}/{partition}/predictions/{model}/seed-{seed}.parquet",
        receipt=receipt_of("predict"),
    params:
        recipe=recipe_of("predict"),
    log:
        log_of("predict"),
    wildcard_constraints:
        model=of_kind(ImportedPredictions),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Importing {wildcards.partition} predictions of {wildcards.model} for split-{wildcards.split}"
    script:
        "../../scripts/import_predictions.py"
