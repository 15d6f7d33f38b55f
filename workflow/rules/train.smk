for alike in alike_splits(study):

    rule:
        """Set apart the rows that training sees. Unless it runs in folds, also preprocess them."""
        name:
            "prepare" + alike.suffix
        input:
            samples=layout.samples,
            assignment=layout.split().assignment,
            audited=layout.audit,
            own_audit=its(Inputs.own_audit),
        output:
            **outputs_of_prepare(study, alike.example),
            receipt=update(receipt_of("prepare")),
        params:
            recipe=recipe_of("prepare"),
        log:
            log_of("prepare"),
        wildcard_constraints:
            split=alike.pattern,
        conda:
            "../../envs/heldout.yaml"
        resources:
            **limits_of("prepare"),
        message:
            "Preparing {wildcards.split}"
        script:
            "../../scripts/prepare.py"

    # A rule's outputs are fixed, so there is one for each set of files that learners store.
    for rule_name, (stored, models) in training_rules(study, alike.example).items():

        rule:
            """Train one model with one seed, on each inner fold if there are any."""
            name:
                rule_name + alike.suffix
            input:
                unpack(its(Inputs.prepared)),
                files=its(Inputs.model_files),
            output:
                receipt=update(receipt_of("train")),
                **{key: update(files) for key, files in stored.items()},
            params:
                recipe=recipe_of("train"),
                checkpoint_seconds=checkpoint_seconds,
                trackers=trackers,
            log:
                log_of("train"),
            wildcard_constraints:
                split=alike.pattern,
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
