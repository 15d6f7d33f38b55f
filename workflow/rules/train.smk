rule prepare:
    """Set apart the rows that training sees, and fit the split's preprocessing."""
    input:
        samples=layout.samples,
        assignment=layout.split().assignment,
        audited=layout.audit,
        own_audit=its(Inputs.own_audit),
    output:
        rows=layout.split().training_rows,
        preprocessing=layout.split().preprocessing,
        receipt=update(receipt_of("prepare")),
    params:
        recipe=recipe_of("prepare"),
    log:
        log_of("prepare"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **limits_of("prepare"),
    message:
        "Preparing {wildcards.split}"
    script:
        "../../scripts/prepare.py"


# A rule's outputs are fixed, so there is one for each set of files that learners store.
for rule_name, (stored, models) in training_rules(study).items():

    rule:
        """Train one model with one seed, and predict its validation rows."""
        name:
            rule_name
        input:
            rows=layout.split().training_rows,
            files=its(Inputs.model_files),
        output:
            receipt=update(receipt_of("train")),
            **{role: update(files) for role, files in stored.items()},
        params:
            recipe=recipe_of("train"),
            checkpoint_seconds=checkpoint_seconds,
            trackers=trackers,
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
            "Training {wildcards.model}, seed {wildcards.seed}, on {wildcards.split}"
        script:
            "../../scripts/train.py"
