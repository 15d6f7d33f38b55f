rule report:
    """Sum up one partition across the splits, as a page, figures and tables."""
    input:
        unpack(slider_files),
        study="results/study.json",
        metrics=per_split("results/split-{split}/{partition}/metrics.json"),
        audits=per_split("results/split-{split}/audit.json"),
        selections=per_split("results/split-{split}/selection.json"),
        runs=training_files("run.json", Network, Sklearn),
        histories=training_files("history.parquet", Network),
    output:
        record="results/{partition}/summary.json",
        table="results/{partition}/summary.csv",
        text="results/{partition}/summary.txt",
        latex="results/{partition}/summary.tex",
        page=gathered_page("results/{partition}/report.html", "{partition}"),
        figures=gathered_figures("results/{partition}/figures", "{partition}"),
        receipt=receipt_of("report"),
    params:
        recipe=recipe_of("report"),
    log:
        log_of("report"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Summing up the {wildcards.partition} scores"
    script:
        "../../scripts/report.py"


rule report_external:
    """Sum up an external set in the same way."""
    input:
        study="results/study.json",
        metrics="results/external/{name}/metrics.json",
        external_audit="results/external/{name}/audit.json",
        audits=per_split("results/split-{split}/audit.json"),
        selections=per_split("results/split-{split}/selection.json"),
        runs=training_files("run.json", Network, Sklearn),
        histories=training_files("history.parquet", Network),
    output:
        record="results/external/{name}/summary.json",
        table="results/external/{name}/summary.csv",
        text="results/external/{name}/summary.txt",
        latex="results/external/{name}/summary.tex",
        page=gathered_page("results/external/{name}/report.html", "external: {name}"),
        figures=gathered_figures("results/external/{name}/figures", "external: {name}"),
        receipt=receipt_of("report_external"),
    params:
        recipe=recipe_of("report_external"),
    log:
        log_of("report_external"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Summing up the scores of {wildcards.name}"
    script:
        "../../scripts/report.py"
