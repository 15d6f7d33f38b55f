rule prepare:
    """Fit the preprocessing on training rows, and encode the rows that training sees."""
    input:
        samples=layout.samples,
        assignment=layout.split().assignment,
        audited=layout.audit,
    output:
        preprocessing=layout.split().preprocessing,
        train=layout.split().prepared("train"),
        validation=layout.split().prepared("validation"),
        receipt=receipt_of("prepare"),
        **raw_rows_if_needed(),
    params:
        recipe=recipe_of("prepare"),
    log:
        log_of("prepare"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **limits_of("prepare"),
    message:
        "Preparing split-{wildcards.split}"
    script:
        "../../scripts/prepare.py"


# A rule's outputs are fixed, so there is one for each set of files that learners store.
for rule_name, (stored, models) in training_rules(study).items():

    rule:
        """Train one model with one seed."""
        name:
            rule_name
        input:
            unpack(its(Inputs.raw_rows)),
            files=its(Inputs.model_files),
            train=layout.split().prepared("train"),
            validation=layout.split().prepared("validation"),
        output:
            receipt=update(receipt_of("train")),
            **{key: update(layout.split().member() / file) for key, file in stored.items()},
        params:
            recipe=recipe_of("train"),
            checkpoint_seconds=checkpoint_seconds,
        log:
            log_of("train"),
        wildcard_constraints:
            model=any_of(models),
        conda:
            environment
        threads: need("train", "threads")
        resources:
            **model_limits_of("train"),
        message:
            "Training {wildcards.model}, seed {wildcards.seed}, on split-{wildcards.split}"
        script:
            "../../scripts/train.py"
