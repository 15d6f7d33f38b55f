# update() brings the outputs back after a failure, so that a typo in the config costs no training.
rule read:
    """Read the table, and give each column its role and type."""
    input:
        tables=lambda wildcards: user_files(*study.data.files),
    output:
        samples=update("results/samples.parquet"),
        receipt=update(receipt_of("read")),
    params:
        recipe=recipe_of("read"),
    log:
        log_of("read"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **LIMITS,
    message:
        "Reading the data"
    script:
        "../../scripts/read.py"


rule record_study:
    """Record the resolved config, the columns' types and the classes."""
    input:
        samples="results/samples.parquet",
    output:
        study="results/study.json",
        receipt=receipt_of("record_study"),
    params:
        recipe=recipe_of("record_study"),
    log:
        log_of("record_study"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    priority: 1
    message:
        "Recording the study"
    script:
        "../../scripts/record_study.py"
