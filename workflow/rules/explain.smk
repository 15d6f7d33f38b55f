if study.evaluate.importance:
    # With inner folds, the stored fits have trained on the validation rows.
    explained_sets = SEALED_SET if study.split.inner_folds else SET

    rule permute_columns:
        """Predict held-out rows with each column permuted. A test set must be open."""
        input:
            unpack(its(Inputs.held_out_rows)),
            unpack(its(Inputs.fits)),
            models=its(Inputs.scored_models),
            files=its(Inputs.model_files),
            opening=its(Inputs.opening),
        output:
            predictions=layout.set().permuted(),
            receipt=receipt_of("permute_columns"),
        params:
            recipe=recipe_of("permute_columns"),
            rows=rows_in_words,
        log:
            log_of("permute_columns"),
        wildcard_constraints:
            set=explained_sets,
            model="[^/]+",
        conda:
            environment
        threads: need("permute_columns", "threads")
        resources:
            **model_limits_of("permute_columns"),
        group:
            group_of("permute_columns")
        message:
            "Permuting the columns of {params.rows} for {wildcards.model}, seed {wildcards.seed}"
        script:
            "../../scripts/permute_columns.py"

    rule rank_columns:
        """Measure how much worse each model and the ensemble score with a column permuted."""
        input:
            unpack(its(Inputs.held_out_rows)),
            models=its(Inputs.scored_models),
            choices=its(Inputs.choices),
            permuted=its(Inputs.permuted),
            opening=its(Inputs.opening),
            metric_files=its(Inputs.headline_file),
        output:
            ranked=layout.set().ranked_columns,
            table=layout.set().importance,
            receipt=receipt_of("rank_columns"),
        params:
            recipe=recipe_of("rank_columns"),
            rows=rows_in_words,
        log:
            log_of("rank_columns"),
        wildcard_constraints:
            set=explained_sets,
        conda:
            "../../envs/heldout.yaml"
        resources:
            **limits_of("rank_columns"),
        message:
            "Ranking the columns by their importance on {params.rows}"
        script:
            "../../scripts/rank_columns.py"

    rule vary_columns:
        """Predict held-out rows with each leading column at each value of its grid."""
        input:
            unpack(its(Inputs.held_out_rows)),
            unpack(its(Inputs.fits)),
            models=its(Inputs.scored_models),
            files=its(Inputs.model_files),
            ranked=layout.set().ranked_columns,
            opening=its(Inputs.opening),
        output:
            predictions=layout.set().varied(),
            receipt=receipt_of("vary_columns"),
        params:
            recipe=recipe_of("vary_columns"),
            rows=rows_in_words,
        log:
            log_of("vary_columns"),
        wildcard_constraints:
            set=explained_sets,
            model="[^/]+",
        conda:
            environment
        threads: need("vary_columns", "threads")
        resources:
            **model_limits_of("vary_columns"),
        group:
            group_of("vary_columns")
        message:
            "Varying the leading columns of {params.rows} for {wildcards.model}, seed {wildcards.seed}"
        script:
            "../../scripts/vary_columns.py"

    rule explain:
        """Add the ensemble's partial dependence to the columns' importance."""
        input:
            unpack(its(Inputs.held_out_rows)),
            models=its(Inputs.scored_models),
            ranked=layout.set().ranked_columns,
            varied=its(Inputs.varied),
        output:
            explanation=layout.set().explanation,
            receipt=receipt_of("explain"),
        params:
            recipe=recipe_of("explain"),
            rows=rows_in_words,
        log:
            log_of("explain"),
        wildcard_constraints:
            set=explained_sets,
        conda:
            "../../envs/heldout.yaml"
        localrule: True
        message:
            "Averaging the partial dependence on {params.rows}"
        script:
            "../../scripts/explain.py"
