"""The sentences of the methods paragraph that say what each model was, and how it trained."""

from collections.abc import Iterator, Sequence

from heldout.phrases import counted, listed
from heldout.report.evidence import Evidence
from heldout.tasks.metric_names import metric_name


def model_sentences(evidence: Evidence) -> Iterator[str]:
    config = evidence.config
    # What ran is a grid's winner, which may be another in each split.
    ran = {
        name: [config.model(selection.winner_of(name)) for selection in evidence.selections]
        for name in config.models
    }
    described = []
    for name, its in ran.items():
        family = " or ".join(dict.fromkeys(model.family() for model in its))
        described.append(f"{name} ({_shared([model.describe() for model in its], family)})")
    yield f"The {'model was' if len(ran) == 1 else 'models were'} {listed(described)}."

    recipes: dict[str, list[str]] = {}
    for name, models in ran.items():
        if trainings := list(filter(None, (model.describe_training() for model in models))):
            otherwise = "with the settings that its grid chose in each split"
            recipes.setdefault(_shared(trainings, otherwise), []).append(name)
    for recipe, names in recipes.items():
        yield f"We trained {listed(names)} {recipe}."

    for name, grid in evidence.selections[0].grids.items():
        keys = listed(next(iter(grid.candidates.values())).values)
        yield (
            f"For {name}, we chose among {counted(len(grid.candidates), 'setting')} of {keys} by "
            f"validation {metric_name(grid.metric)}."
        )
    if config.trains and len(config.seeds) > 1:
        yield (
            f"Each trained model was fitted with {len(config.seeds)} seeds "
            f"({', '.join(map(str, config.seeds))}), whose predictions were averaged."
        )
    elif config.trains:
        yield f"Training used one seed ({config.seeds[0]})."


def _shared(texts: Sequence[str], otherwise: str) -> str:
    return texts[0] if len(set(texts)) == 1 else otherwise
