from dataclasses import replace

from heldout.models.equation.fitted import StoredEquation
from heldout.report.sections.published import published
from tests.support.reports import made_up


def test_the_equation_is_written_as_published_with_each_splits_update(tmp_path):
    evidence = made_up(tmp_path)
    keys = {"terms": {"I(age/10)": 0.4, "log(psa):sex=male": -0.5}, "intercept": 4}
    models = {"e": {"kind": "equation", "update": "slope"} | keys}
    config = evidence.config.model_validate({"data": evidence.config.data, "models": models})
    kinds = {"age": "numeric", "psa": "numeric", "sex": "categorical"}
    own = StoredEquation.of(config.model("e"), evidence.task, kinds, "")
    fits = {0: own, "refit": own.model_copy(update={"shift": 0.25, "slope": 0.8})}
    equation, _, table = published("e", fits, replace(evidence, config=config))
    assert "= 4 + 0.4 × (age/10) − 0.5 × log(psa) × [sex=male]" in repr(equation)
    assert [list(row.cells) for row in table.rows] == [
        ["Split-0", "0", "1"],
        ["Refit", "0.25", "0.8"],
    ]
