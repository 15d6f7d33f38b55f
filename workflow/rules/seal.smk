# The ledger is no output, so that no clean-up by Snakemake removes it.
rule open_test:
    """Write the look to the ledger, once every choice is frozen."""
    input:
        samples="results/samples.parquet",
        assignments=per_split("results/split-{split}/assignment.parquet"),
        selections=per_split("results/split-{split}/selection.json"),
        files=deciding_files,
    output:
        opening=update("results/test/opening.json"),
        receipt=update(receipt_of("open_test")),
    params:
        recipe=recipe_of("open_test"),
        stale=why_inputs_are_stale,
    log:
        log_of("open_test"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Opening the test set, on record"
    script:
        "../../scripts/open_test.py"


rule count_looks:
    """Add the result to the ledger, and count the looks at these rows."""
    input:
        opening="results/test/opening.json",
        members=per_split(per_member("results/split-{split}/test/predictions")),
    output:
        looks="results/test/looks.json",
        receipt=receipt_of("count_looks"),
    params:
        recipe=recipe_of("count_looks"),
    log:
        log_of("count_looks"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Counting the looks at the test set"
    script:
        "../../scripts/count_looks.py"
