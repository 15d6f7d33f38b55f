rule pick_winner:
    """Pick the candidate of a grid with the best mean validation score."""
    input:
        unpack(its(Inputs.rows)),
        out_of_fold=its(Inputs.out_of_fold),
        metric_files=its(Inputs.headline_file),
    output:
        grid=layout.split().grid(),
        receipt=receipt_of("pick_winner"),
    params:
        recipe=recipe_of("pick_winner"),
    log:
        log_of("pick_winner"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Picking the winner of {wildcards.model}'s grid in {wildcards.split}"
    script:
        "../../scripts/pick_winner.py"


rule select:
    """Choose weights, calibration and threshold on validation rows, and freeze the ensemble."""
    input:
        unpack(its(Inputs.rows)),
        unpack(its(Inputs.fits)),
        members=its(Inputs.members),
        grids=its(Inputs.grids),
        metric_files=its(Inputs.headline_file),
    output:
        selection=layout.split().selection,
        model=layout.split().model,
        receipt=receipt_of("select"),
    params:
        recipe=recipe_of("select"),
    log:
        log_of("select"),
    priority: 1
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Choosing on the validation rows of {wildcards.split}" if not study.split.is_none else "Freezing the models and the threshold"
    script:
        "../../scripts/choose.py"


rule pool_selections:
    """Make the choices for the mean of all splits' ensembles, which new rows and external sets get."""
    input:
        samples=layout.samples,
        assignments=its(Inputs.assignments),
        selections=its(Inputs.selections),
        models=its(Inputs.models),
        ensembles=its(Inputs.ensembles),
    output:
        selection=layout.pooled_selection,
        model=layout.pooled_model,
        receipt=receipt_of("pool_selections"),
    params:
        recipe=recipe_of("pool_selections"),
    log:
        log_of("pool_selections"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Pooling the splits' choices"
    script:
        "../../scripts/pool_selections.py"


rule ensemble:
    """Combine the members' predictions by sample ID, as model.json says."""
    input:
        unpack(its(Inputs.rows)),
        model=its(Inputs.scored_models),
        members=its(Inputs.members),
    output:
        ensemble=layout.scored().ensemble,
        receipt=receipt_of("ensemble"),
    params:
        recipe=recipe_of("ensemble"),
        rows=rows_in_words,
    log:
        log_of("ensemble"),
    # Or `pool_metrics`, which is long, would run last and alone.
    priority: 1
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        ("Gathering" if study.split.is_none else "Ensembling") + " the predictions for {params.rows}"
    script:
        "../../scripts/ensemble.py"
