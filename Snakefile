"""heldout: from a data set to a model score that will hold up."""


# Snakemake would merge the demo's keys into a config that is given with --configfile.
if not workflow.overwrite_configfiles:

    configfile: "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/gallery.smk"
include: "workflow/rules/hooks.smk"
include: "workflow/rules/demo.smk"
include: "workflow/rules/read.smk"
include: "workflow/rules/split.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/predict.smk"
include: "workflow/rules/select.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/seal.smk"
include: "workflow/rules/external.smk"
include: "workflow/rules/report.smk"


rule develop:
    """Everything up to the validation scores. The test set stays sealed."""
    default_target: True
    input:
        "results/validation/summary.csv",


rule split:
    """Stop after the split and its audit."""
    input:
        "results/audit.json",
        "results/study.json",


rule final:
    """Also open the test set and any external sets, with the frozen choices."""
    input:
        rules.develop.input,
        "results/test/summary.csv",
        ["results/test/out_of_fold.parquet"] if study.split.has_folds else [],
        collect("results/external/{name}/summary.csv", name=study.data.external),
