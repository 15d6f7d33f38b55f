rule prepare:
    """Fit the preprocessing on training rows, and encode the rows that training sees."""
    input:
        rerun_if_stale("prepare"),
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
    message:
        "Preparing split-{wildcards.split}"
    script:
        "../../scripts/prepare.py"


rule train:
    """Train one model with one seed, and keep its best epoch. No input holds a test row."""
    input:
        rerun_if_stale("train"),
        train="results/split-{split}/prepared/train.arrow",
        validation="results/split-{split}/prepared/validation.arrow",
    output:
        checkpoint=update("results/split-{split}/runs/{model}/seed-{seed}/best.pt"),
        history=update("results/split-{split}/runs/{model}/seed-{seed}/history.parquet"),
        run=update("results/split-{split}/runs/{model}/seed-{seed}/run.json"),
        receipt=update(receipt_of("train")),
    params:
        recipe=recipe_of("train"),
    log:
        log_of("train"),
    conda:
        "../../envs/heldout.yaml"
    message:
        "Training {wildcards.model}, seed {wildcards.seed}, on split-{wildcards.split} ({log})"
    script:
        "../../scripts/train.py"


rule predict:
    """Predict one partition with one member. The test partition must be open."""
    input:
        rerun_if_stale("predict"),
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        preprocessing="results/split-{split}/preprocessing.json",
        checkpoint="results/split-{split}/runs/{model}/seed-{seed}/best.pt",
        opening=own_opening,
    output:
        predictions="results/split-{split}/{partition}/predictions/{model}/seed-{seed}.parquet",
        receipt=receipt_of("predict"),
    params:
        recipe=recipe_of("predict"),
    log:
        log_of("predict"),
    conda:
        "../../envs/heldout.yaml"
    message:
        "Predicting {wildcards.partition} rows of split-{wildcards.split} with {wildcards.model}, seed {wildcards.seed}"
    script:
        "../../scripts/predict.py"
