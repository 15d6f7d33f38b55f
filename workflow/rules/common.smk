"""The checked config, and what ties every rule to its receipt."""

from heldout.storage.layout import EXTERNAL_SET, NUMBERED_SPLIT, OF_A_SPLIT, PARTITION, SCORED, SEALED_SET, SET, SPLIT, TESTED_ON, TUNED_ON, JobKey
from heldout.storage.layout import REFIT, Layout
from heldout.workflow.adapter import Adapter
from heldout.study.stages import log_of, receipt_of, script_of

adapter = Adapter(workflow, config)
study, recipe_of = adapter.plan.config, adapter.recipe_of
layout = Layout()


def examples_of(*sets):
    return [layout.set(name).examples for name in sets if study.data.text or study.data.images]


wildcard_constraints:
    split=SPLIT,
    seed=r"\d+",
    set=SET,
    scored=SCORED,
    model="[^/]+(?:/[^/]+)?",
    name="[^/]+",
    encoder="[^/]+",


onstart:
    adapter.start()
