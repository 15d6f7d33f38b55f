"""How a network trained, as a methods section says it."""

from collections.abc import Mapping

from heldout.config.train import Train
from heldout.phrases import counted, only_if, setting
from heldout.tasks.metric_names import metric_name
from heldout.tasks.task import Task


def how_it_trained(train: Train, task: Task, own: Mapping[str, str]) -> str:
    """`own` has the class of each loss, optimizer or scheduler that the user's file made."""
    loss = f"a custom loss ({own['loss']})" if "loss" in own else f"the {task.terms.loss_name}"
    details = [f"batch size {train.batch_size:,}"]
    if "optimizer" in own:
        details.append("the optimiser's settings from the model's file")
    else:
        details.append(f"learning rate {train.lr:g}")
        details += only_if(train.weight_decay, [f"weight decay {train.weight_decay:g}"])
    schedule = own.get("scheduler", train.schedule)
    details += only_if(schedule != "constant", [f"{schedule} schedule"])
    if train.clip_grad_norm:
        details.append(f"gradient norm clipped at {train.clip_grad_norm:g}")
    details += only_if(train.precision == "bf16", ["bfloat16 mixed precision"])
    if train.class_weight != "none":
        details.append(f"class weights {setting(train.class_weight)}")
    stopping = ""
    if train.patience is not None:
        margin = only_if(train.min_delta, f" of more than {train.min_delta:g}")
        stopping = (
            f", stopping after {counted(train.patience, 'epoch')} without improvement{margin}"
        )
    return (
        f"on {loss} with {own.get('optimizer', 'AdamW')} "
        f"for {only_if(stopping, 'up to ')}{counted(train.max_epochs, 'epoch')} "
        f"({', '.join(details)}){stopping}, and chose the epoch with the best validation "
        f"{metric_name(train.monitor)}"
    )
