"""What happens before the jobs of a run."""

from heldout.workflow.lock import hold_folder
from heldout.workflow.terminal import Terminal, hide_preamble

# As a module, heldout leaves the terminal to the workflow that uses it.
use_compact_output = is_main_workflow and not workflow.output_settings.verbose


onstart:
    with without_traceback():
        hold_folder()
    if use_compact_output:
        Terminal.take_over(logger, len(workflow.dag))


if workflow.is_main_process and use_compact_output:
    hide_preamble(logger, lambda: workflow.dryrun)
