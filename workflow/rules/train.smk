rule prepare:
    """Fit the preprocessing on training rows, and encode the rows that training sees."""
    input:
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        audited="results/audit.json",
    output:
        preprocessing="results/split-{split}/preprocessing.json",
        train="results/split-{split}/prepared/train.arrow",
        validation="results/split-{split}/prepared/validation.arrow",
        receipt=receipt_of("prepare"),
    params:
        recipe=recipe_of("prepare"),
    log:
        log_of("prepare"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **LIMITS,
    message:
        "Preparing split-{wildcards.split}"
    script:
        "../../scripts/prepare.py"


rule train:
    """Train one network with one seed, and keep its best epoch."""
    input:
        unpack(rows_for_dataset),
        files=model_files,
        train="results/split-{split}/prepared/train.arrow",
        validation="results/split-{split}/prepared/validation.arrow",
    output:
        checkpoint=update("results/split-{split}/runs/{model}/seed-{seed}/best.pt"),
        history=update("results/split-{split}/runs/{model}/seed-{seed}/history.parquet"),
        run=update("results/split-{split}/runs/{model}/seed-{seed}/run.json"),
        receipt=update(receipt_of("train")),
    params:
        recipe=recipe_of("train"),
        checkpoint_seconds=lambda wildcards: study.model(wildcards.model).train.checkpoint_seconds,
    log:
        log_of("train"),
    wildcard_constraints:
        model=of_kind(Network),
    conda:
        environment
    threads: need("threads")
    resources:
        **MODEL_LIMITS,
    message:
        "Training {wildcards.model}, seed {wildcards.seed}, on split-{wildcards.split}"
    script:
        "../../scripts/train.py"


rule fit_estimator:
    """Fit one scikit-learn estimator with one seed."""
    input:
        files=model_files,
        train="results/split-{split}/prepared/train.arrow",
    output:
        estimator=update("results/split-{split}/runs/{model}/seed-{seed}/estimator.skops"),
        run=update("results/split-{split}/runs/{model}/seed-{seed}/run.json"),
        receipt=update(receipt_of("train")),
    params:
        recipe=recipe_of("train"),
    log:
        log_of("train"),
    wildcard_constraints:
        model=of_kind(Sklearn),
    conda:
        environment
    threads: need("threads")
    resources:
        **MODEL_LIMITS,
    message:
        "Fitting {wildcards.model}, seed {wildcards.seed}, on split-{wildcards.split}"
    script:
        "../../scripts/fit_estimator.py"
