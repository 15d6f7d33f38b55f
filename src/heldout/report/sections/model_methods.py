"""The sentences of the methods paragraph that say what each model was, and how it trained."""

from collections.abc import Iterator, Sequence

from heldout.config.models import (
    ImportedPredictions,
    Linear,
    Mlp,
    Model,
    Network,
    Sklearn,
    TabM,
    Torch,
)
from heldout.phrases import counted, only_if
from heldout.report.evidence import Evidence
from heldout.report.wording import listed, metric_name, setting

_KINDS = {
    "linear": "a linear model",
    "mlp": "a multilayer perceptron",
    "tabm": "TabM",
    "torch": "a custom PyTorch network",
    "sklearn": "an estimator",
    "predictions": "predictions made by another tool, whose training heldout could not check",
}


def model_sentences(evidence: Evidence) -> Iterator[str]:
    config = evidence.config
    # What ran is a grid's winner, which may be another in each split.
    ran = {
        name: [config.model(selection.winner_of(name)) for selection in evidence.selections]
        for name in config.models
    }
    described = [
        f"{name} ({_shared(list(map(_what, its)), _shared_by_grid(its))})"
        for name, its in ran.items()
    ]
    yield f"The {'model was' if len(ran) == 1 else 'models were'} {listed(described)}."

    recipes: dict[str, list[str]] = {}
    for name, models in ran.items():
        if networks := [model for model in models if isinstance(model, Network)]:
            otherwise = "with the settings that its grid chose in each split"
            recipes.setdefault(_shared(list(map(_how, networks)), otherwise), []).append(name)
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


def _shared_by_grid(winners: Sequence[Model]) -> str:
    estimators = [model.estimator for model in winners if isinstance(model, Sklearn)]
    return " or ".join(dict.fromkeys(estimators)) or _KINDS[winners[0].kind]


def _what(model: Model) -> str:
    kind = _KINDS[model.kind]
    match model:
        case Linear() | ImportedPredictions():
            return kind
        case Sklearn():
            return ", ".join([model.estimator, *_params(model)])
        case Torch():
            return ", ".join([f"{kind} from {model.build}", *_params(model)])
        case Mlp():
            parts = [f"hidden layers of width {listed(model.hidden)}"]
        case TabM():
            parts = [
                counted(model.heads, "head"),
                f"{counted(model.blocks, 'block')} of width {model.width}",
            ]
    parts.append(f"dropout {model.dropout:g}")
    parts += only_if(model.embeddings == "piecewise", ["piecewise-linear embeddings"])
    return f"{kind} with {', '.join(parts)}"


def _params(model: Sklearn | Torch) -> list[str]:
    return [f"{key}={setting(value)}" for key, value in model.params.items()]


def _how(network: Network) -> str:
    train = network.train
    details = [f"batch size {train.batch_size:,}"]
    if train.clip_grad_norm:
        details.append(f"gradient norm clipped at {train.clip_grad_norm:g}")
    details += only_if(train.precision == "bf16", ["bfloat16 mixed precision"])
    # The file of a user's network may replace the loss, optimizer and schedule: claim none.
    optimizer = ""
    if not isinstance(network, Torch):
        optimizer = "with AdamW "
        details.append(f"learning rate {train.lr:g}")
        details += only_if(train.schedule != "constant", [f"{train.schedule} schedule"])
        details += only_if(train.weight_decay, [f"weight decay {train.weight_decay:g}"])
        details += only_if(
            train.class_weight != "none", [f"class weights {setting(train.class_weight)}"]
        )
    stopping = ""
    if train.patience is not None:
        margin = only_if(train.min_delta, f" of more than {train.min_delta:g}")
        stopping = (
            f", stopping after {counted(train.patience, 'epoch')} without improvement{margin}"
        )
    return (
        f"{optimizer}for {only_if(stopping, 'up to ')}{counted(train.max_epochs, 'epoch')} "
        f"({', '.join(details)}){stopping}, and kept the epoch with the best validation "
        f"{metric_name(train.monitor)}"
    )
