checkpoint list_splits:
    """Under leave_out, find the values that each become a test set."""
    input:
        samples="results/samples.parquet",
    output:
        left_out="results/left_out.json",
        receipt=receipt_of("list_splits"),
    params:
        recipe=recipe_of("list_splits"),
    log:
        log_of("list_splits"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Listing the values to leave out"
    script:
        "../../scripts/list_splits.py"


rule make_split:
    """Give each sample its partition, and audit the result."""
    input:
        samples="results/samples.parquet",
        keep=lambda wildcards: user_files(study.split.keep),
    output:
        assignment=update("results/split-{split}/assignment.parquet"),
        audit=update("results/split-{split}/audit.json"),
        receipt=update(receipt_of("make_split")),
    params:
        recipe=recipe_of("make_split"),
    log:
        log_of("make_split"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **LIMITS,
    message:
        "Making and auditing split-{wildcards.split}"
    script:
        "../../scripts/make_split.py"


rule review_audits:
    """Gather the audits' warnings, and stop at their errors before anything trains."""
    input:
        samples="results/samples.parquet",
        audits=per_split("results/split-{split}/audit.json"),
    output:
        overview="results/audit.json",
        receipt=receipt_of("review_audits"),
    params:
        recipe=recipe_of("review_audits"),
    log:
        log_of("review_audits"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Reviewing the audit"
    script:
        "../../scripts/review_audits.py"
