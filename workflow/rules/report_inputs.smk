"""The inputs of the reports, which depend on the models and the task."""


def training_files(file, *kinds):
    """An input function for a file of every run. A grid's winner is not known yet, so all count."""
    names = [name for name in study.models if isinstance(study.model(name), kinds)]
    variants = [variant for name in names for variant in study.variants(name)]
    pattern = "results/split-{split}/runs/{model}/seed-{seed}/{file}"
    return lambda wildcards: collect(pattern, split=splits(), model=variants, seed=study.seeds, file=file)


def slider_files(wildcards):
    """Only a binary study's validation page has a threshold slider."""
    if wildcards.partition != "validation" or study.data.task != "binary":
        return {}
    return {
        "samples": "results/samples.parquet",
        "assignments": collect("results/split-{split}/assignment.parquet", split=splits()),
        "ensembles": collect("results/split-{split}/validation/ensemble.parquet", split=splits()),
    }


def gathered_page(path, category):
    """Mark an output for `snakemake --report`."""
    return report(path, caption="../report/page.rst", category=category, labels={"result": "full report"})


def gathered_figures(folder, category):
    return report(
        directory(folder),
        patterns=["{figure}.svg"],
        caption="../report/figure.rst",
        category=category,
        labels={"result": "{figure}"},
    )
