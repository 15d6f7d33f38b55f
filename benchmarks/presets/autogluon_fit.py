"""One fit of AutoGluon, in its own environment: TABLE TASK OUTPUT [SECONDS of best_quality]."""

import json
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor

METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "root_mean_squared_error"}


def main(table: str, task: str, output: str, seconds: str | None = None) -> None:
    rows = pd.read_csv(table, index_col="id")
    in_test = rows.pop("partition") == "test"
    preset = {"presets": "best_quality", "time_limit": float(seconds)} if seconds else {}
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("label", task, METRICS[task], path=folder)
        predictor.fit(rows[~in_test], num_cpus=1, num_gpus=0, **preset)
        test = rows[in_test].drop(columns="label")
        if task == "regression":
            predicted = predictor.predict(test).to_frame("prediction")
        else:
            predicted = predictor.predict_proba(test).add_prefix("probability_")
        about = {"version": version("autogluon.tabular"), "models": predictor.model_names()}
    predicted.to_csv(output)
    Path(output).with_name("about.json").write_text(json.dumps(about))


if __name__ == "__main__":
    main(*sys.argv[1:])
