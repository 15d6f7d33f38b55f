# update() brings the outputs back after a failure, so that a typo in the config costs no training.
rule read:
    """Read the table, and give each column its role and type."""
    input:
        tables=its(Inputs.tables),
    output:
        samples=update(layout.samples),
        receipt=update(receipt_of("read")),
    params:
        recipe=recipe_of("read"),
    log:
        log_of("read"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **limits_of("read"),
    message:
        "Reading the data"
    script:
        "../../scripts/read.py"


rule record_study:
    """Record the resolved config, the columns' types and the classes."""
    input:
        samples=layout.samples,
    output:
        study=layout.study,
        receipt=receipt_of("record_study"),
    params:
        recipe=recipe_of("record_study"),
    log:
        log_of("record_study"),
    priority: 1
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Recording the study"
    script:
        "../../scripts/record_study.py"


rule read_external:
    """Read an external set with the study's types, and audit it for overlap."""
    input:
        study_samples=layout.samples,
        table=its(Inputs.tables),
    output:
        samples=layout.external().samples,
        assignment=layout.external().assignment,
        audit=layout.external().audit,
        receipt=receipt_of("read_external"),
    params:
        recipe=recipe_of("read_external"),
    log:
        log_of("read_external"),
    priority: 1
    conda:
        "../../envs/heldout.yaml"
    resources:
        **limits_of("read_external"),
    message:
        "Reading and auditing the external set {wildcards.name}"
    script:
        "../../scripts/read_external.py"
