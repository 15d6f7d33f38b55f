rule select:
    """Choose weights, calibration and threshold on validation rows, and freeze them."""
    input:
        rerun_if_stale("select"),
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        members=per_member("results/split-{split}/validation/predictions/{model}/seed-{seed}.parquet"),
    output:
        selection="results/split-{split}/selection.json",
        receipt=receipt_of("select"),
    params:
        recipe=recipe_of("select"),
    log:
        log_of("select"),
    conda:
        "../../envs/heldout.yaml"
    message:
        "Choosing on the validation rows of split-{wildcards.split}"
    script:
        "../../scripts/choose.py"


rule ensemble:
    """Average the members' predictions by sample ID, with the frozen choices."""
    input:
        rerun_if_stale("ensemble"),
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        selections="results/split-{split}/selection.json",
        members=per_member("results/split-{split}/{partition}/predictions/{model}/seed-{seed}.parquet"),
    output:
        ensemble="results/split-{split}/{partition}/ensemble.parquet",
        receipt=receipt_of("ensemble"),
    params:
        recipe=recipe_of("ensemble"),
    log:
        log_of("ensemble"),
    conda:
        "../../envs/heldout.yaml"
    message:
        "Ensembling {wildcards.partition} predictions of split-{wildcards.split}"
    script:
        "../../scripts/ensemble.py"
