# The ledger is no output, so that no clean-up by Snakemake removes it.
rule open_test:
    """Write the look to the ledger, once every choice is frozen."""
    input:
        rerun_if_stale("open_test"),
        samples="results/samples.parquet",
        assignments=per_split("results/split-{split}/assignment.parquet"),
        selections=per_split("results/split-{split}/selection.json"),
        files=deciding_files,
    output:
        opening="results/test/opening.json",
        receipt=receipt_of("open_test"),
    params:
        recipe=recipe_of("open_test"),
    log:
        log_of("open_test"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Opening the test set, on record"
    script:
        "../../scripts/open_test.py"
