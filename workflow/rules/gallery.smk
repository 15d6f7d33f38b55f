"""Marks for the outputs that `snakemake --report` gathers."""


def gathered_page(path, category):
    return report(path, caption="../report/page.rst", category=category, labels={"result": "full report"})


def gathered_figures(folder, category):
    return report(
        directory(folder),
        patterns=["{figure}.svg"],
        caption="../report/figure.rst",
        category=category,
        labels={"result": "{figure}"},
    )
