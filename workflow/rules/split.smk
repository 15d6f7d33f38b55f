checkpoint list_splits:
    """Under leave_out, find the values that each become a test set."""
    input:
        samples=layout.samples,
    output:
        left_out=layout.left_out,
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
        samples=layout.samples,
        keep=its(Inputs.kept_split),
        opening=its(Inputs.opening_before_refit),
    output:
        assignment=update(layout.split().assignment),
        audit=update(layout.split().audit),
        receipt=update(receipt_of("make_split")),
    params:
        recipe=recipe_of("make_split"),
    log:
        log_of("make_split"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **limits_of("make_split"),
    group:
        group_of("make_split")
    message:
        "Making and auditing {wildcards.split}"
    script:
        "../../scripts/make_split.py"


rule review_audits:
    """Gather the audits' warnings, and stop at their errors before anything trains."""
    input:
        samples=layout.samples,
        audits=its(Inputs.audits),
    output:
        overview=layout.audit,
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
