"""A study whose model runs a script of the test's in mid-job, as if its user were editing."""

import os

from tests.support.studies import Study

MODEL = """
import os, pathlib
import numpy as np
from sklearn.linear_model import LogisticRegression

def meanwhile(name):
    if os.path.exists(name):
        script = pathlib.Path(name).read_text()
        os.remove(name)
        exec(script)

meanwhile("while_loading")
from strength import C

class Model(LogisticRegression):
    def fit(self, inputs, labels):
        meanwhile("while_fitting")
        noise = np.random.default_rng(int(os.environ.get("LUCK", 0))).normal(size=inputs.shape)
        return super().fit(inputs + noise, labels)

def make():
    return Model(C=C)
"""


def editing_study(folder, **changes):
    model = {"kind": "sklearn", "estimator": "model.py:make"}
    study = Study.create(folder, models={"line": model}, evaluate={"bootstrap": 0}, **changes)
    (study / "model.py").write_text(MODEL)
    (study / "strength.py").write_text("C = 1.0\n")
    return study


def replace_while(doing, study, file, old, new):
    script = f"p = pathlib.Path({file!r}); p.write_text(p.read_text().replace({old!r}, {new!r}))"
    (study / f"while_{doing}").write_text(script)


def with_version(folder, library, version):
    """Return an environment in which a library claims to have another version."""
    (folder / f"{library}-{version}.dist-info").mkdir(parents=True)
    metadata = folder / f"{library}-{version}.dist-info/METADATA"
    metadata.write_text(f"Name: {library}\nVersion: {version}\n")
    return {"PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])}
