"""The sentences of the methods paragraph that say what each model was, and how it trained."""

from collections.abc import Iterator, Sequence

from heldout.config.models import Trainable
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
    averaged = {n for s in evidence.selections for n, g in s.grids.items() if len(g.shares) > 1}
    described = []
    for name, its in ran.items():
        family = " or ".join(dict.fromkeys(model.family() for model in its))
        texts = [model.describe(evidence.task) for model in its]
        described.append(f"{name} ({family if name in averaged else _shared(texts, family)})")
    yield f"The {'model was' if len(ran) == 1 else 'models were'} {listed(described)}."

    recipes: dict[str, list[str]] = {}
    for name, models in ran.items():
        own = next((run.ending.own for run in evidence.runs.get(name, [])), {})
        texts = [model.describe_training(evidence.task, own) or "" for model in models]
        if trainings := list(filter(None, texts)):
            otherwise = "with the settings that were chosen on the tuning rows"
            recipe = otherwise if name in averaged else _shared(trainings, otherwise)
            recipes.setdefault(recipe, []).append(name)
    for recipe, names in recipes.items():
        yield f"We trained {listed(names)} {recipe}."

    for name, grid in evidence.selections[0].grids.items():
        keys = listed(next(iter(grid.candidates.values())).values)
        settings = f"{counted(len(grid.candidates), 'setting')} of {keys}"
        if isinstance(model := config.models[name], Trainable) and model.search:
            settings += " (its own, and others from a scrambled Sobol sequence)"
        if grid.shares:
            yield f"For {name}, we tried {settings}, and weighted them on the tuning rows."
        else:
            yield f"For {name}, we chose among {settings} by validation {metric_name(grid.metric)}."
    for name, model in config.models.items():
        if {"features", "exclude"} & _varied_keys(evidence, name):
            continue  # The sentence on its grid names them.
        if isinstance(model, Trainable) and model.features:
            kept = [column for column in model.features if column not in model.exclude]
            yield f"The model {name} used only {listed(f'“{column}”' for column in kept)}."
        elif isinstance(model, Trainable) and model.exclude:
            yield f"The model {name} did not use {listed(f'“{it}”' for it in model.exclude)}."
    seeded = [name for name, model in config.models.items() if model.is_seeded]
    if seeded and len(config.seeds) > 1:
        yield (
            f"We fitted {listed(seeded)} with {len(config.seeds)} seeds "
            f"({', '.join(map(str, config.seeds))}), whose predictions were averaged."
        )
    elif seeded:
        yield f"Training used one seed ({config.seeds[0]})."


def _varied_keys(evidence: Evidence, name: str) -> set[str]:
    return {key for each in evidence.config.grids.get(name, {}).values() for key in each.values}


def _shared(texts: Sequence[str], otherwise: str) -> str:
    return texts[0] if len(set(texts)) == 1 else otherwise
