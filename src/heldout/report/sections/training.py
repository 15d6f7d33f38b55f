"""When training stopped, and how each grid was decided."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from heldout.core.task import metric_name
from heldout.metrics.scores import spread
from heldout.phrases import only_if, shortest
from heldout.report.evidence import Evidence
from heldout.report.tables import Row, Table
from heldout.report.wording import apart_from_zero, metric_title, number, span

_LISTED_RUNS = 5


def stopping(evidence: Evidence) -> Table | None:
    rows = []
    for model, runs in evidence.runs.items():
        # The winners of a grid over `train` can differ in these from split to split.
        rules = zip(
            *(
                (
                    f"{metric_name(train.monitor)} ({train.mode})",
                    f"{train.min_delta:g}",
                    "none" if train.patience is None else str(train.patience),
                    f"{train.max_epochs:,}",
                )
                for train in (run.train for run in runs)
            ),
            strict=True,
        )
        endings = [run.ending for run in runs]
        cells = [
            model,
            _epochs([ending.best_epoch for ending in endings]),
            _epochs([ending.stopped_epoch for ending in endings]),
            f"{sum(ending.stopped_early for ending in endings)} of {len(endings)}",
            *(" or ".join(dict.fromkeys(values)) for values in rules),
        ]
        rows.append(Row(cells))
    header = ["Model", "Best epoch", "Last epoch", "Stopped early"]
    header += ["Monitors", "Min. delta", "Patience", "Max. epochs"]
    note = (
        "A network is scored on held-out rows after every epoch. It stops once as many "
        "successive "
        "epochs as its patience fail to beat the best by more than the minimum delta."
    )
    return Table("When the networks stopped", header, rows, note) if rows else None


def grids(evidence: Evidence) -> Iterator[Table]:
    is_several = len(evidence.selections) > 1
    for model, first in evidence.selections[0].grids.items():
        by_split = [selection.grids[model] for selection in evidence.selections]
        keys = list(next(iter(first.candidates.values())).values)
        like = first.candidates[first.winner].mean
        rows = []
        for name, candidate in first.candidates.items():
            mean = spread([grid.candidates[name].mean for grid in by_split])[0]
            sd = spread([grid.candidates[name].sd for grid in by_split])[0]
            wins = sum(grid.winner == name for grid in by_split)
            cells = [shortest(candidate.values[key]) for key in keys]
            cells += [number(mean, like), "" if sd is None else apart_from_zero(sd, like)]
            cells.append(f"{wins} of {len(by_split)} splits" if is_several else "yes" * wins)
            share = fmean(grid.shares.get(name, 0) for grid in by_split)
            cells.append(only_if(first.shares, f"{share:.2f}"))
            rows.append(Row(cells, "strong" if wins else ""))
        has_seeds = len(first.candidates[first.winner].seeds) > 1
        note = "Scores on the tuning rows" + only_if(has_seeds, ": the mean and sd over seeds")
        note += ", averaged over the splits. Each makes its own choice." if is_several else "."
        note += only_if(first.shares, " The trials' predictions are averaged with these weights.")
        header = [
            *keys,
            metric_title(first.metric),
            "sd",
            "Heaviest" if first.shares else "Chosen",
            "Weight",
        ]
        yield Table(f"Candidates for {model}", header, rows, note, words=range(len(keys)))


def _epochs(epochs: Sequence[int]) -> str:
    return ", ".join(map(str, epochs)) if len(epochs) <= _LISTED_RUNS else span(epochs)
