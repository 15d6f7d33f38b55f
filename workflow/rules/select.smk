rule pick_winner:
    """Pick the candidate of a grid with the best mean validation score."""
    input:
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        members=candidates_predictions,
    output:
        grid="results/split-{split}/runs/{model}/grid.json",
        receipt=receipt_of("pick_winner"),
    params:
        recipe=recipe_of("pick_winner"),
    log:
        log_of("pick_winner"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Picking the winner of {wildcards.model}'s grid in split-{wildcards.split}"
    script:
        "../../scripts/pick_winner.py"


rule select:
    """Choose weights, calibration and threshold on validation rows, and freeze them."""
    input:
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        members=per_member("results/split-{split}/validation/predictions"),
        grids=[f"results/split-{{split}}/runs/{name}/grid.json" for name in study.grids],
    output:
        selection="results/split-{split}/selection.json",
        receipt=receipt_of("select"),
    params:
        recipe=recipe_of("select"),
    log:
        log_of("select"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Choosing on the validation rows of split-{wildcards.split}"
    script:
        "../../scripts/choose.py"


rule ensemble:
    """Average the members' predictions by sample ID, with the frozen choices."""
    input:
        samples="results/samples.parquet",
        assignment="results/split-{split}/assignment.parquet",
        selections="results/split-{split}/selection.json",
        members=per_member("results/split-{split}/{partition}/predictions"),
    output:
        ensemble="results/split-{split}/{partition}/ensemble.parquet",
        receipt=receipt_of("ensemble"),
    params:
        recipe=recipe_of("ensemble"),
    log:
        log_of("ensemble"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Ensembling {wildcards.partition} predictions of split-{wildcards.split}"
    script:
        "../../scripts/ensemble.py"
