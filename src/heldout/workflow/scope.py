"""Which code a job runs. It depends on the kind of its model, and so must its reruns."""

from pathlib import Path

from heldout.config.models import ImportedPredictions, Network, Sklearn, TabM
from heldout.config.study import Config
from heldout.workflow.settings import Wildcards
from heldout.workflow.sources import sources_of
from heldout.workflow.stages import STAGES


def code_of(
    stage: str, wildcards: Wildcards, config: Config, scripts: Path
) -> tuple[str, list[str], list[str]]:
    """Return a digest of the job's code, and the names of its libraries."""
    script = STAGES[stage].script
    packages: list[str] = []
    skipped = [] if config.data.smiles else ["heldout.data.molecules.reading"]
    if "model" in wildcards and script in ("train", "predict"):
        model = config.model(wildcards["model"])
        if isinstance(model, ImportedPredictions):
            script = "import_predictions"
        if isinstance(model, Sklearn):
            script = "fit_estimator" if script == "train" else script
            packages += filter(None, [model.package])
        skipped.append(
            "heldout.learners.network.predicting"
            if isinstance(model, Sklearn)
            else "heldout.learners.estimator.fitted"
        )
        if not isinstance(model, TabM):
            skipped.append("heldout.learners.network.tabm")
        # Training imports the metrics only to monitor one.
        if script == "train" and isinstance(model, Network) and model.train.monitor == "loss":
            skipped.append("heldout.metrics")
    sources = sources_of(scripts / f"{script}.py", tuple(skipped))
    return (
        sources.code,
        sorted(sources.libraries.union(packages)),
        sorted(sources.modules | sources.outside),
    )
