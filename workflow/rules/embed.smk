if study.encoders:

    # It is local because a cluster's compute nodes often have no network.
    rule fetch_encoder:
        """Copy a pretrained encoder into the study, and record its revision and hash."""
        input:
            folder=its(Inputs.encoder_folder),
        output:
            # The copy itself is no output, since Snakemake would delete it before each run.
            record=update(layout.encoder().record),
            receipt=receipt_of("fetch_encoder"),
        params:
            recipe=recipe_of("fetch_encoder"),
            name=encoder_name,
        log:
            log_of("fetch_encoder"),
        priority: 1
        conda:
            "../../envs/heldout.yaml"
        localrule: True
        message:
            "Fetching the encoder {params.name}"
        script:
            "../../scripts/fetch_encoder.py"

    for stage, external in (("embed", None), ("embed_external", "{name}")):

        rule:
            """Run a frozen encoder once on each text or image. It sees no label."""
            name:
                stage
            input:
                samples=layout.external().samples if external else layout.samples,
                encoder=layout.encoder().record,
                audited=layout.audit,
            output:
                embedded=layout.encoder().embedded(external),
                receipt=receipt_of(stage),
            params:
                recipe=recipe_of(stage),
                name=encoder_name,
            log:
                log_of(stage),
            conda:
                "../../envs/heldout.yaml"
            threads: need(stage, "threads")
            resources:
                **limits_of(stage, "gpu"),
            message:
                "Embedding with {params.name}"
            script:
                "../../scripts/embed.py"
