"""How a network trained, as a methods section says it."""

from heldout.config.train import Train
from heldout.phrases import counted, only_if, setting
from heldout.tasks.metric_names import metric_name


def how_it_trained(train: Train, *, is_built_in: bool) -> str:
    details = [f"batch size {train.batch_size:,}"]
    if train.clip_grad_norm:
        details.append(f"gradient norm clipped at {train.clip_grad_norm:g}")
    details += only_if(train.precision == "bf16", ["bfloat16 mixed precision"])
    # The file of a user's network may replace the loss, optimizer and schedule: claim none.
    optimizer = ""
    if is_built_in:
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
