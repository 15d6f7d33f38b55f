rule read_external:
    """Read an external set with the study's types, and audit it for overlap."""
    input:
        study_samples="results/samples.parquet",
        table=lambda wildcards: user_files(study.data.external[wildcards.name]),
    output:
        samples="results/external/{name}/samples.parquet",
        assignment="results/external/{name}/assignment.parquet",
        audit="results/external/{name}/audit.json",
        receipt=receipt_of("read_external"),
    params:
        recipe=recipe_of("read_external"),
    log:
        log_of("read_external"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **LIMITS,
    priority: 1
    message:
        "Reading and auditing the external set {wildcards.name}"
    script:
        "../../scripts/read_external.py"


rule pool_selections:
    """Make the choices for the mean of all splits' ensembles."""
    input:
        samples="results/samples.parquet",
        assignments=per_split("results/split-{split}/assignment.parquet"),
        selections=per_split("results/split-{split}/selection.json"),
        ensembles=per_split("results/split-{split}/validation/ensemble.parquet"),
    output:
        selection="results/selection.json",
        receipt=receipt_of("pool_selections"),
    params:
        recipe=recipe_of("pool_selections"),
    log:
        log_of("pool_selections"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Pooling the splits' choices"
    script:
        "../../scripts/pool_selections.py"


rule open_external:
    """Write the look at an external set to the ledger."""
    input:
        samples="results/samples.parquet",
        assignments=per_split("results/split-{split}/assignment.parquet"),
        selections=per_split("results/split-{split}/selection.json"),
        pooled="results/selection.json",
        external="results/external/{name}/samples.parquet",
        audit="results/external/{name}/audit.json",
        files=deciding_files,
    output:
        opening=update("results/external/{name}/opening.json"),
        receipt=update(receipt_of("open_external")),
    params:
        recipe=recipe_of("open_external"),
        stale=why_inputs_are_stale,
    log:
        log_of("open_external"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Opening the external set {wildcards.name}, on record"
    script:
        "../../scripts/open_test.py"


rule predict_external:
    """Predict an external set with one member."""
    input:
        unpack(member_weights),
        files=model_files,
        samples="results/external/{name}/samples.parquet",
        assignment="results/external/{name}/assignment.parquet",
        preprocessing="results/split-{split}/preprocessing.json",
        opening="results/external/{name}/opening.json",
    output:
        predictions="results/external/{name}/predictions/split-{split}/{model}/seed-{seed}.parquet",
        receipt=receipt_of("predict_external"),
    params:
        recipe=recipe_of("predict_external"),
    log:
        log_of("predict_external"),
    wildcard_constraints:
        model=of_kind(Network, Sklearn),
    conda:
        environment
    threads: need("threads")
    resources:
        **MODEL_LIMITS,
    message:
        "Predicting {wildcards.name} with {wildcards.model}, seed {wildcards.seed}, of split-{wildcards.split}"
    script:
        "../../scripts/predict.py"


rule import_external:
    """Take another tool's predictions for an external set."""
    input:
        samples="results/external/{name}/samples.parquet",
        assignment="results/external/{name}/assignment.parquet",
        given=imported_file,
        opening="results/external/{name}/opening.json",
    output:
        predictions="results/external/{name}/predictions/split-{split}/{model}/seed-{seed}.parquet",
        receipt=receipt_of("predict_external"),
    params:
        recipe=recipe_of("predict_external"),
    log:
        log_of("predict_external"),
    wildcard_constraints:
        model=of_kind(ImportedPredictions),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Importing the predictions of {wildcards.model} for {wildcards.name}"
    script:
        "../../scripts/import_predictions.py"


rule ensemble_external:
    """Average the splits' calibrated ensembles."""
    input:
        samples="results/external/{name}/samples.parquet",
        assignment="results/external/{name}/assignment.parquet",
        selections=per_split("results/split-{split}/selection.json"),
        members=per_split(per_member("results/external/{name}/predictions/split-{split}")),
    output:
        ensemble="results/external/{name}/ensemble.parquet",
        receipt=receipt_of("ensemble_external"),
    params:
        recipe=recipe_of("ensemble_external"),
    log:
        log_of("ensemble_external"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Ensembling the predictions for {wildcards.name}"
    script:
        "../../scripts/ensemble.py"


rule build_external_metrics:
    """Score an external set."""
    input:
        samples="results/external/{name}/samples.parquet",
        assignment="results/external/{name}/assignment.parquet",
        selection="results/selection.json",
        members=per_split(per_member("results/external/{name}/predictions/split-{split}")),
        ensemble="results/external/{name}/ensemble.parquet",
        looks="results/external/{name}/looks.json",
    output:
        metrics="results/external/{name}/metrics.json",
        receipt=receipt_of("build_external_metrics"),
    params:
        recipe=recipe_of("build_external_metrics"),
    log:
        log_of("build_external_metrics"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **LIMITS,
    message:
        "Scoring {wildcards.name}"
    script:
        "../../scripts/build_metrics.py"


rule count_external_looks:
    """Add the result to the ledger, and count the looks at these rows."""
    input:
        opening="results/external/{name}/opening.json",
        members=per_split(per_member("results/external/{name}/predictions/split-{split}")),
    output:
        looks="results/external/{name}/looks.json",
        receipt=receipt_of("count_external_looks"),
    params:
        recipe=recipe_of("count_external_looks"),
    log:
        log_of("count_external_looks"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Counting the looks at {wildcards.name}"
    script:
        "../../scripts/count_looks.py"
