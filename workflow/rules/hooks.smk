"""What happens before and after the jobs of a run."""

import atexit

from heldout.workflow import closing
from heldout.workflow.lock import hold_folder
from heldout.workflow.receipts import Trail
from heldout.workflow.terminal import Terminal, hide_preamble

# As a module, heldout leaves the terminal to the workflow that uses it.
is_calm = is_main_workflow and not workflow.output_settings.verbose


def print_closing_lines(folder):
    if workflow.scheduler is None or workflow.dryrun:
        return
    with contextlib.chdir(folder):
        failed = {job.name: Path(job.log[0]) for job in workflow.scheduler.failed if job.log}
        is_done = not any(workflow.dag.needrun_jobs())
        text = closing.after_success(plan) if is_done else closing.after_failure(failed)
    if text:
        print(f"\n{text}", file=sys.stderr)


onstart:
    with without_traceback():
        hold_folder()
    if is_calm:
        Terminal.take_over(logger, len(workflow.dag))


if workflow.is_main_process:
    Trail().put_dates_in_order()
    if is_calm:
        hide_preamble(logger, lambda: workflow.dryrun)
    # `onsuccess` is not called when there is nothing to do, nor when the workflow is a module.
    atexit.register(print_closing_lines, Path.cwd())
