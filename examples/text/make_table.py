"""Write the first paragraph of SciPy's docstrings, each with the subpackage that it is from."""

import inspect

import pandas as pd
from scipy import linalg, signal, special, stats

rows = []
for package in (linalg, signal, special, stats):
    topic = package.__name__.removeprefix("scipy.")
    for name in sorted(package.__all__):
        paragraphs = (inspect.getdoc(getattr(package, name)) or "").split("\n\n")
        prose = [text for text in paragraphs if not text.startswith(f"{name}(")]
        if prose and prose[0]:
            rows.append((f"{topic}.{name}", " ".join(prose[0].split()), topic))
table = pd.DataFrame(rows, columns=["function", "summary", "topic"]).drop_duplicates("function")
table.to_csv("table.csv", index=False)
