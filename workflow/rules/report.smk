rule report:
    """Sum up one set of rows across the splits, as a page, figures and tables."""
    input:
        unpack(its(Inputs.slider)),
        unpack(its(Inputs.trainings)),
        unpack(its(Inputs.refit)),
        unpack(its(Inputs.explanation)),
        study=layout.study,
        metrics=its(Inputs.metrics),
        pooled_metrics=its(Inputs.pooled_metrics),
        audits=its(Inputs.audits),
        external_audit=its(Inputs.external_audit),
        selections=its(Inputs.selections),
    output:
        record=layout.set().summary,
        table=layout.set().table,
        text=layout.set().text,
        latex=layout.set().latex,
        page=gathered_page(layout.set().page, "{set}"),
        figures=gathered_figures(layout.set().figures, "{set}"),
        receipt=receipt_of("report"),
    params:
        recipe=recipe_of("report"),
        rows=rows_in_words,
    log:
        log_of("report"),
    conda:
        "../../envs/heldout.yaml"
    localrule: True
    message:
        "Summing up the scores on {params.rows}"
    script:
        "../../scripts/report.py"


if has_coefficients(study, is_final=True):

    rule list_coefficients:
        """List each glm's coefficients, from the refit or the only split."""
        input:
            unpack(its(Inputs.glms)),
        output:
            table=layout.coefficients,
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
