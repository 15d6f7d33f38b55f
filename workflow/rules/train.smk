# The split has a preprocessing only if all fits share it. Those of inner folds and a refit don't.
for rule_name, pattern, example in (("prepare", NUMBERED_SPLIT, 0), ("prepare_refit", REFIT, REFIT)):
    is_shared = study.split.holds_out_validation(example)

    rule:
        """Set apart the rows that training sees."""
        name:
            rule_name
        input:
            samples=layout.samples,
            assignment=layout.split().assignment,
            audited=layout.audit,
            own_audit=its(Inputs.own_audit),
        output:
            rows=layout.split().training_rows,
            preprocessing=[layout.split().preprocessing] if is_shared else [],
            receipt=update(receipt_of("prepare")),
        params:
            recipe=recipe_of("prepare"),
        log:
            log_of("prepare"),
        wildcard_constraints:
            split=pattern,
        conda:
            "../../envs/heldout.yaml"
        resources:
            **limits_of("prepare"),
        group:
            group_of("prepare")
        message:
            "Preparing {wildcards.split}"
        script:
            "../../scripts/prepare.py"


# A rule's outputs are fixed, so there is one for each set of files that learners store.
for rule_name, (stored, models) in training_rules(study).items() if study.trains else []:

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
        group:
            group_of("train")
        message:
            "Training {wildcards.model}, seed {wildcards.seed}, on {wildcards.split}"
        script:
            "../../scripts/train.py"


for rule_name, (stored, models) in [] if study.trains else training_rules(study).items():

    rule:
        """Write down a model that learns nothing, as its config gives it."""
        name:
            rule_name
        input:
            samples=layout.samples,
            audited=layout.audit,
            files=its(Inputs.model_files),
        output:
            receipt=update(receipt_of("write_model")),
            **{role: update(files) for role, files in stored.items()},
        params:
            recipe=recipe_of("write_model"),
        log:
            log_of("write_model"),
        wildcard_constraints:
            model=any_of(models),
        conda:
            environment
        localrule: True
        message:
            "Writing down {wildcards.model}"
        script:
            "../../scripts/write_model.py"
