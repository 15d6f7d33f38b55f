"""Write one of scikit-learn's data sets: NAME OUTPUT."""

import sys

from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

LOADERS = {"cancer": load_breast_cancer, "diabetes": load_diabetes, "wine": load_wine}

name, output = sys.argv[1:]
LOADERS[name](as_frame=True).frame.to_csv(output, index=False)
