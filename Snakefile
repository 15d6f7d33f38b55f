"""heldout: from a data set to a model score that will hold up."""

from heldout.workflow.adapter import was_given_a_config

# Snakemake would merge the demo's keys into a config that is given with --configfile.
if not was_given_a_config(workflow):

    configfile: "config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/resources.smk"
include: "workflow/rules/gallery.smk"
include: "workflow/rules/demo.smk"
include: "workflow/rules/read.smk"
include: "workflow/rules/split.smk"
include: "workflow/rules/embed.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/predict.smk"
include: "workflow/rules/select.smk"
include: "workflow/rules/tries.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/seal.smk"
include: "workflow/rules/explain.smk"
include: "workflow/rules/report.smk"


rule develop:
    """Everything up to the validation scores. The test set stays sealed."""
    default_target: True
    input:
        [layout.study, layout.audit, layout.split(0).model] if study.split.is_none else [layout.set("validation").table, *examples_of("validation")],
        [layout.scored("validation", REFIT).metrics] if study.split.refits_before_final else [],
        [layout.pooled_model] if study.split.is_several and not study.split.refit else [],
        [layout.coefficients] if has_coefficients(study, is_final=False) else [],
        [layout.selected] if selecting_models(study) else [],


rule split:
    """Stop after the split and its audit."""
    input:
        layout.audit,
        layout.study,


rule final:
    """Also open the test set and any external sets, with the frozen choices."""
    input:
        rules.develop.input,
        layout.set("test").table,
        [layout.set("test").out_of_fold] if study.split.has_folds else [],
        [layout.scored("validation", REFIT).metrics] if study.split.refit else [],
        [layout.coefficients] if has_coefficients(study, is_final=True) else [],
        [layout.external(name).page for name in study.data.external],
        examples_of("test", *(f"external/{name}" for name in study.data.external)),
