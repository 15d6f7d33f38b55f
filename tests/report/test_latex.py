import shutil
import subprocess

import pytest

from heldout.report.latex import as_latex, escaped
from tests.support.predictions import REGRESSION
from tests.support.reports import made_up

SPECIAL = "\\input{x} 50% a_b #1 & $x^2$ ~ <|> [*] -- `\n\n"


def test_the_table_has_the_stored_scores(zoo_once):
    lines = (zoo_once / "results/test/summary.tex").read_text().splitlines()
    rows = {cells[0]: cells[1:] for cells in (line.split(" & ") for line in lines)}
    for name, model in zoo_once.metrics("test")["models"].items():
        score = model["ensemble"]
        interval = " to ".join(f"{end:.3f}" for end in score["intervals"]["roc_auc"])
        assert rows[name][:2] == [f"{score['metrics']['roc_auc']:.3f}", interval]


def test_special_characters_are_escaped():
    assert escaped("\\a{b}_%\n--") == r"\textbackslash{}a\{b\}\_\% -{}-"


def test_there_is_no_column_for_intervals_that_were_not_computed(tmp_path):
    assert r"95\%" not in as_latex(made_up(tmp_path, evaluate={"bootstrap": 0}))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_it_compiles(tmp_path):
    models = {"a_b--c": {"kind": "linear"}, "d": {"kind": "mlp"}}
    table = as_latex(made_up(tmp_path, REGRESSION, models=models, split={"folds": 3}))
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    paper = "\n".join([start, table, escaped(SPECIAL), r"\end{document}"])
    (tmp_path / "paper.tex").write_text(paper, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
