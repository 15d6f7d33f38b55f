rule report:
    """Sum up one partition across the splits."""
    input:
        rerun_if_stale("report"),
        study="results/study.json",
        metrics=per_split("results/split-{split}/{partition}/metrics.json"),
        audits=per_split("results/split-{split}/audit.json"),
        selections=per_split("results/split-{split}/selection.json"),
    output:
        record="results/{partition}/summary.json",
        table="results/{partition}/summary.csv",
        text="results/{partition}/summary.txt",
        receipt=receipt_of("report"),
    params:
        recipe=recipe_of("report"),
    log:
        log_of("report"),
    conda:
        "../../envs/heldout.yaml"
    message:
        "Summing up the {wildcards.partition} scores"
    script:
        "../../scripts/report.py"


rule report_external:
    """Sum up an external set."""
    input:
        rerun_if_stale("report_external"),
        study="results/study.json",
        metrics="results/external/{name}/metrics.json",
        audits="results/external/{name}/audit.json",
        selections=per_split("results/split-{split}/selection.json"),
    output:
        record="results/external/{name}/summary.json",
        table="results/external/{name}/summary.csv",
        text="results/external/{name}/summary.txt",
        receipt=receipt_of("report_external"),
    params:
        recipe=recipe_of("report_external"),
    log:
        log_of("report_external"),
    conda:
        "../../envs/heldout.yaml"
    message:
        "Summing up the scores of {wildcards.name}"
    script:
        "../../scripts/report.py"
