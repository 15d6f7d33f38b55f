"""What a run shows while it works. Snakemake's full account stays in .snakemake/log/."""

import logging
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from heldout.audit.record import Overview
from heldout.progress import BAR
from heldout.workflow.child import Progress, tell_parent

# Snakemake's words for a script that has already said what went wrong, or is about to.
_SAID_ALREADY = re.compile(
    r"RuleException:\s+CalledProcessError.*exit status 1\.|Exiting because a job execution failed"
    r"|At least one job did not complete|Restored previous version|no backup found",
    re.DOTALL,
)
_PREAMBLE = re.compile(
    "Assuming unrestricted|Building DAG|Using shell|Provided |Rules claiming|Conda environments: ig"
    "|Job stats"
)


def hide_preamble(logger: logging.Logger, is_dry_run: Callable[[], bool]) -> None:
    """Drop what Snakemake says before every run. A dry run keeps its table of jobs."""

    def is_shown(record: logging.LogRecord) -> bool:
        start = _PREAMBLE.match(str(record.msg))
        return not start or (start[0] == "Job stats" and is_dry_run())

    for handler in _on_screen(logger):
        handler.addFilter(is_shown)


def _on_screen(logger: logging.Logger) -> list[logging.Handler]:
    return [handler for handler in logger.handlers if handler.name == "DefaultStreamHandler"]


class Terminal(logging.Handler):
    """Takes the place of Snakemake's handler: a bar on a terminal, and else a line per job."""

    def __init__(self, original: logging.Handler, audit: Path) -> None:
        from tqdm import tqdm  # A run with nothing to do never gets here.

        super().__init__()
        self._original, self._audit = original, audit
        self._bar = tqdm(total=0, leave=False, disable=None, bar_format=BAR, dynamic_ncols=True)
        self._running: dict[int, str] = {}
        self._failed: set[int] = set()
        self._finished = ""
        self._audit_is_new = False

    @classmethod
    def take_over(cls, logger: logging.Logger, jobs: int, audit: Path) -> None:
        for handler in _on_screen(logger):
            terminal = cls(handler, audit)
            terminal._bar.reset(jobs)
            logger.removeHandler(handler)
            logger.addHandler(terminal)

    def emit(self, record: logging.LogRecord) -> None:
        if not self._original.filter(record):  # As --quiet asks.
            return
        facts: dict[str, Any] = vars(record)
        match str(facts.get("event")):
            case "job_info":
                self._started(facts["jobid"], facts["rule_name"], facts["rule_msg"])
            case "job_finished":
                self._finished = self._running.pop(facts["job_id"], "")
            case "progress":
                self._advanced(facts["done"], facts["total"])
            case _ if str(record.msg).startswith("Terminating processes on user request"):
                self._failed.update(self._running)  # They will end with an error.
                self._say("Interrupted. Run the same command to resume.")
            case "job_error" if facts["jobid"] not in self._failed:
                self._failed.add(facts["jobid"])
                doing = self._running.pop(facts["jobid"], "") or facts["rule_name"]
                logs = "".join(f" See {log}." for log in facts["log"])
                self._say(f"Failed: {doing}.{logs}")
            case "job_error":
                pass
            case event if record.levelno >= logging.WARNING or event == "shellcmd":
                if not _SAID_ALREADY.search(text := self._original.format(record)):
                    self._say(text)
        self._bar.set_description_str("; ".join(filter(None, self._running.values())))

    def close(self) -> None:
        self._bar.close()
        super().close()

    def _started(self, job: int, rule: str, message: str | None) -> None:
        self._running[job] = message or ""
        self._failed.discard(job)
        # Before the long work starts, so that a user can stop at a wrong type or a leak.
        if rule == "prepare" and self._audit_is_new:
            overview = Overview.load(self._audit)
            self._say(f"\n{overview.contents()}\n\n{overview.warnings()}\n")
        if rule in ("review_audits", "prepare"):
            self._audit_is_new = rule == "review_audits"

    def _advanced(self, done: int, total: int) -> None:
        if not self._bar.disable:
            self._bar.total = total
            self._bar.update(done - self._bar.n)
        elif not tell_parent(progress := Progress(done, total, self._finished)) and progress.job:
            self._say(str(progress))
        if done == total:
            self._bar.close()

    def _say(self, text: str) -> None:
        self._bar.write(text, file=sys.stderr)
