rule describe_rows:
    """Describe the rows for Table 1. Test labels count only once their set is open."""
    input:
        samples=layout.samples,
        assignments=its(Inputs.assignments),
        external=its(Inputs.external_samples),
        audited=layout.audit,
        opening=its(Inputs.opening),
    output:
        characteristics=layout.set().characteristics,
        receipt=receipt_of("describe_rows"),
    params:
        recipe=recipe_of("describe_rows"),
        rows=rows_in_words,
    log:
        log_of("describe_rows"),
    conda:
        "../../envs/heldout.yaml"
    resources:
        **limits_of("describe_rows"),
    message:
        "Describing {params.rows}"
    script:
        "../../scripts/describe_rows.py"


TABLES = {
    "record": layout.set().summary,
    "table": layout.set().table,
    "text": layout.set().text,
    "latex": layout.set().latex,
    "sites": layout.set().sites,
    "errors": layout.set().errors,
    "disagreements": layout.set().disagreements,
}
PAGES = {
    "page": gathered_page(layout.set().page, "{set}"),
    "word": layout.set().word,
    "figures": gathered_figures(layout.set().figures, "{set}"),
}
# An external set's page shows the test score too. Its tables don't, so they open no other set.
REPORTS = {
    "report": ("report", PARTITION, TABLES | PAGES, [Inputs.scores, Inputs.details]),
    "report_external_tables": ("report", EXTERNAL_SET, TABLES, [Inputs.scores]),
    "report_external_page": ("report_page", EXTERNAL_SET, PAGES, [Inputs.scores, Inputs.details, Inputs.internal]),
}

for rule_name, (stage, sets, made, sources) in REPORTS.items():

    rule:
        """Sum up one set of rows across the splits, as tables, a page and figures."""
        name:
            rule_name
        input:
            *[unpack(its(files)) for files in sources],
        output:
            **made,
            receipt=receipt_of(stage),
        params:
            recipe=recipe_of(stage),
            rows=rows_in_words,
        log:
            log_of(stage),
        wildcard_constraints:
            set=sets,
        conda:
            "../../envs/heldout.yaml"
        localrule: True
        message:
            "Summing up the scores on {params.rows}"
        script:
            script_for(stage)


if examples_of("validation"):

    # The page holds the data itself, so it has no mark for `snakemake --report`.
    rule show_examples:
        """Show the images or texts of the worst errors and of near copies, on a private page."""
        input:
            unpack(its(Inputs.examples)),
        output:
            page=layout.set().examples,
            receipt=receipt_of("show_examples"),
        params:
            recipe=recipe_of("show_examples"),
            rows=rows_in_words,
        log:
            log_of("show_examples"),
        conda:
            "../../envs/heldout.yaml"
        resources:
            **limits_of("show_examples"),
        message:
            "Showing the errors and near copies of {params.rows}"
        script:
            "../../scripts/show_examples.py"


if has_coefficients(study, is_final=True):

    rule list_coefficients:
        """List each glm's coefficients and tests, from the refit or the only split."""
        input:
            unpack(its(Inputs.glms)),
        output:
            table=layout.coefficients,
            tests=layout.term_tests,
            receipt=receipt_of("list_coefficients"),
        params:
            recipe=recipe_of("list_coefficients"),
        log:
            log_of("list_coefficients"),
        conda:
            "../../envs/heldout.yaml"
        localrule: True
        message:
            "Listing the coefficients"
        script:
            "../../scripts/list_coefficients.py"


if selecting_models(study):

    rule list_selected:
        """List how often each column was kept, by a screen or by a lasso."""
        input:
            unpack(its(Inputs.signatures)),
        output:
            table=layout.selected,
            receipt=receipt_of("list_selected"),
        params:
            recipe=recipe_of("list_selected"),
        log:
            log_of("list_selected"),
        conda:
            "../../envs/heldout.yaml"
        localrule: True
        message:
            "Listing the selected columns"
        script:
            "../../scripts/list_selected.py"
