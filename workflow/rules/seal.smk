# The ledger is no output, so that no clean-up by Snakemake removes it.
rule open_test:
    """Write the look at the test set or an external set to the ledger, once every choice is frozen."""
    input:
        unpack(its(Inputs.external_rows)),
        samples=layout.samples,
        assignments=its(Inputs.assignments),
        selections=its(Inputs.selections),
        files=its(Inputs.deciding_files),
        tries=its(Inputs.tries),
    output:
        opening=update(layout.set().opening),
        receipt=update(receipt_of("open_test")),
    params:
        recipe=recipe_of("open_test"),
        stale=why_inputs_are_stale,
        rows=rows_in_words,
    log:
        log_of("open_test"),
    wildcard_constraints:
        set=SEALED_SET,
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Logging the evaluation of {params.rows} in the ledger"
    script:
        "../../scripts/open_test.py"


rule count_looks:
    """Add the result to the ledger, and count the looks at these rows."""
    input:
        opening=layout.set().opening,
        members=its(Inputs.members),
    output:
        looks=layout.set().looks,
        receipt=receipt_of("count_looks"),
    params:
        recipe=recipe_of("count_looks"),
        rows=rows_in_words,
    log:
        log_of("count_looks"),
    wildcard_constraints:
        set=SEALED_SET,
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Counting the looks at {params.rows}"
    script:
        "../../scripts/count_looks.py"
