"""A study's folder: what its results say, and whether they still hold.

A run is planned with this module, so what needs pyarrow is imported only when it is read.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from heldout.config.source import ConfigSource, changed_sections
from heldout.config.study import Config
from heldout.core.scoring import Metric
from heldout.core.task import metric_named
from heldout.errors import HeldoutError
from heldout.phrases import counted, listed, only_if, quoted, suggestion
from heldout.storage.files import read_json
from heldout.storage.image_files import names_digest
from heldout.storage.layout import EXTERNAL, Layout
from heldout.study.changes import IGNORED_BY_A_RUN, IGNORED_WHEN_READING, Cause, Change
from heldout.study.ledger import Look, history_digest, known_looks, load_opening
from heldout.study.plan import Plan, is_configured
from heldout.study.receipts import Receipt, Trail, current_hash, is_result
from heldout.study.stages import receipt_of
from heldout.study.try_ledger import ListedTry, known_tries, listing

if TYPE_CHECKING:
    import pandas as pd

    from heldout.evaluation.results import Metrics

_NAMES = Layout()


class Study:
    """The one judge of what is stale. It writes nothing, and hands out only results that hold.

    It looks at the receipts, the config and the images once, so make another after a job has run.
    `rows` is "validation", "test" or "external/<name>".
    """

    def __init__(self, folder: Path, plan: Plan | None = None) -> None:
        """Without a run's plan, the config is read from its files, and no upgrade is seen."""
        self.layout, self._plan = Layout(folder), plan

    @classmethod
    def of(cls, plan: Plan) -> Self:
        return cls(plan.layout.root, plan)

    # What is on record.

    @cached_property
    def trail(self) -> Trail:
        return Trail(self.layout)

    @property
    def config(self) -> Config:
        """The config that last ran."""
        if not self._recorded_config:
            raise HeldoutError(f"The study in {self.layout.root} has no results yet. Run it.")
        return self._recorded_config

    @cached_property
    def _recording(self) -> Receipt | None:
        return Receipt.load(self.layout.root / receipt_of("record_study"))

    @cached_property
    def _recorded_config(self) -> Config | None:
        receipt = self._recording
        try:
            return Config.model_validate(receipt.recipe.settings) if receipt else None
        except ValueError:  # This release refuses it, so the study must run with another.
            return None

    @property
    def data_hashes(self) -> set[str]:
        """The SHA-256 of each file that the table was read from."""
        reading = self.trail.writers.get(str(_NAMES.samples))
        return set(reading.read.values()) if reading else set()

    @property
    def is_published(self) -> bool:
        """Whether it last ran with `split.method: none`."""
        return bool(self._recorded_config and self._recorded_config.split.is_none)

    @property
    def sets(self) -> list[str]:
        tuned = only_if(not self.config.split.is_none, ["validation"])
        return [*tuned, "test", *(EXTERNAL + name for name in self.config.data.external)]

    @property
    def looks(self) -> list[Look]:
        return known_looks(self.layout)

    def tries(self) -> list[ListedTry]:
        """Return those on record, with their scores in the metric that last ran."""
        tries, latest = known_tries(self.layout), self.layout.tries
        current = read_json(latest)["current"] if latest.exists() else None
        return list(listing(tries, current, self._recorded_config))

    def metric(self, name: str) -> Metric:
        config = self._recorded_config
        return config.task.metric(name) if config else metric_named(name)

    def was_scored(self, rows: str) -> bool:
        """A stale summary may have been moved away, and then only its receipt is left."""
        name = _NAMES.set(rows).summary
        return (self.layout.root / name).exists() or str(name) in self.trail.writers

    def receipts_in_use(self) -> list[Receipt]:
        """Leave out what earlier settings left behind, such as a removed model."""
        config = self._plan.config if self._plan else self._recorded_config
        return [
            receipt
            for receipt in self.trail.receipts
            if not config or is_configured(receipt.recipe, config, self.layout)
        ]

    # What has changed.

    def changes(self, results: Iterable[str | Path]) -> Iterator[Change]:
        """Yield what has changed in some results, or in anything that they rest on.

        The earliest stages come first. What a job wrote besides, such as a report that was
        annotated or moved away, decides nothing.
        """
        wanted = dict.fromkeys(map(str, results))
        receipts, unaccounted = self.trail.upstream_of(wanted)
        if not self._plan:  # With one, each job is held to its own part of the config.
            yield from self._config_changes
        for name in unaccounted:
            if not self._is_anothers(name):
                yield Change(Cause.NO_RECEIPT, f"{name} has no receipt", name)
        for receipt in reversed(receipts):
            own = [
                name
                for name in receipt.written
                # No job reads what lies outside results/, such as a ledger, but it must last.
                if (name in wanted or not is_result(name)) and self.trail.writers[name] is receipt
            ]
            yield from self._changes_since(
                receipt, receipt.read | {name: receipt.written[name] for name in own}
            )
            yield from self._changed_images.get(id(receipt), [])

    def why_stale(
        self, results: Iterable[str | Path], ignoring: Collection[Cause] = IGNORED_BY_A_RUN
    ) -> Change | None:
        return next((each for each in self.changes(results) if each.cause not in ignoring), None)

    def why_run(
        self, path: Path, inputs: Mapping[str, list[str]], outputs: Iterable[str]
    ) -> Change | None:
        """Say why the job with these files must run, if it must. Its receipt is read anew."""
        if not (receipt := Receipt.load(path)):
            return Change(Cause.NO_RECEIPT, "no finished run is on record")
        for change in self._changes_since(receipt, receipt.read | receipt.written):
            return change
        for change in self._image_changes(receipt):
            return change
        if receipt.inputs != inputs:
            return Change(Cause.CONFIG, "its list of inputs has changed")
        new = (name for name in outputs if name not in receipt.written)
        return next((Change(Cause.CONFIG, f"{name} is new", name) for name in new), None)

    def _changes_since(self, receipt: Receipt, files: Mapping[str, str]) -> Iterator[Change]:
        """Hold one job to its receipt: its recipe, the hashes of some files, and the ledger."""
        if self._plan:
            yield from self._recipe_changes(receipt, self._plan)
        result = next(iter(receipt.written), None)
        for name, was in files.items():
            is_listed = name in receipt.listed
            now = (names_digest if is_listed else current_hash)(self.layout.root / name)
            if now == was or (not now and self._is_anothers(name)):
                continue
            if not is_listed:
                yield self._change_in(name, None if name in receipt.written else result)
            elif now:
                yield Change(Cause.FILE, f"the list of images in {name} has changed", name, result)
            else:
                yield Change(Cause.ABSENT, f"the images in {name} are gone", name, result)
        for look, was in receipt.ledger.items():
            if history_digest(self.layout.ledger, look) != was:
                yield self._change_in(str(_NAMES.ledger))

    @cached_property
    def _changed_images(self) -> dict[int, list[Change]]:
        """There may be very many to look at, and most results rest on them."""
        return {id(its): [*self._image_changes(its)] for its in self.trail.receipts if its.images}

    def _image_changes(self, receipt: Receipt) -> Iterator[Change]:
        gone, result = [], next(iter(receipt.written), None)
        for name, is_there in receipt.other_images(self.layout.root):
            if is_there:
                yield self._change_in(name, result)
            else:
                gone.append(name)
        if gone and not self._is_anothers(gone[0]):
            name = gone[0] + only_if(gone[1:], f" (with {counted(len(gone) - 1, 'more image')})")
            yield Change(Cause.ABSENT, f"{name} is gone", name, result)

    def _recipe_changes(self, receipt: Receipt, plan: Plan) -> Iterator[Change]:
        was, edits = receipt.recipe, self._config_changes
        if not is_configured(was, plan.config, self.layout):
            yield from edits or [Change(Cause.CONFIG, "the config no longer has such a job")]
            return
        now = plan.recipe(was.stage, was.wildcards)
        # An upgrade can reshape a job's settings, though the user has changed nothing.
        if was.settings != now.settings and (edits or was.code == now.code):
            yield from edits or [Change(Cause.CONFIG, "the config has changed")]
        if was.code != now.code:
            yield Change(Cause.UPGRADE, "heldout's code has changed")
        for library, version in plan.versions_for(receipt).items():
            if was.libraries[library] != version:
                yield Change(Cause.UPGRADE, f"{library} is now {version}")

    @cached_property
    def _config_changes(self) -> list[Change]:
        """How the config differs from the one that last ran."""
        source = self._plan.source if self._plan else ConfigSource.load(self.layout)
        root, files = self.layout.root, " or ".join(source.files) or "the config"
        try:
            asked = self._plan.config if self._plan else source.config(root)
        except HeldoutError as error:
            return [Change(Cause.CONFIG, f"{files} is not valid ({' '.join(str(error).split())})")]
        if not asked:
            return [self._change_in(n) for n in source.files if not (root / n).exists()]
        ran = self._recorded_config or asked
        defaults = self._recording.defaults if self._recording else None
        if not (sections := [f"`{name}`" for name in changed_sections(ran, asked, defaults)]):
            return []
        verb = "has" if len(sections) == 1 else "have"
        return [Change(Cause.CONFIG, f"{listed(sections)} in {files} {verb} changed")]

    def _change_in(self, name: str, result: str | None = None) -> Change:
        path, is_users = self.layout.root / name, not is_result(name) and name != str(_NAMES.ledger)
        if not path.exists():
            return Change(Cause.ABSENT if is_users else Cause.FILE, f"{name} is gone", name, result)
        cause = Cause.FOLDER if is_users and path.is_dir() else Cause.FILE
        return Change(cause, f"{name} has changed", name, result)

    def _is_anothers(self, name: str) -> bool:
        return bool(self._plan and self._plan.is_anothers(name))

    # Results, while they hold.

    def require(
        self,
        rows: str,
        also: Sequence[str | Path] = (),
        ignoring: Collection[Cause] = IGNORED_WHEN_READING,
    ) -> None:
        """Refuse a set that is sealed or not scored, or whose scores or `also` are stale."""
        if rows == "validation" and rows not in self.sets:
            raise HeldoutError(
                'Under split.method none, every row is a test row. Ask for the set "test".'
            )
        if rows not in self.sets:
            raise HeldoutError(
                f"There is no set {quoted(rows)}. {suggestion(str(rows), self.sets)}"
            )
        run, names = "Run the study", _NAMES.set(rows)
        if rows != "validation":
            run += " with the target `final` (in Python, `final=True`)"
            if not self._is_open(rows):
                raise HeldoutError(
                    f"The {rows} set is sealed: {_NAMES.ledger} has no look for it. {run}, once "
                    "every choice is made."
                )
        if not self.was_scored(rows):
            raise HeldoutError(f"The {rows} rows are not scored yet. {run}.")
        if change := self.why_stale([names.summary, names.text, *also], ignoring):
            raise HeldoutError(f"The {rows} results are stale: {change}. {run} again.")

    def _is_open(self, rows: str) -> bool:
        looks, opening = {line.look for line in self.looks}, self.layout.set(rows).opening
        return opening.exists() and load_opening(opening).look in looks

    def text(self, rows: str) -> str:
        """Return the headline and the table of models."""
        self.require(rows)
        return self.layout.set(rows).text.read_text("utf-8")

    def figures(self, rows: str) -> dict[str, Path]:
        self.require(rows, also=[_NAMES.set(rows).figures])
        return {path.stem: path for path in sorted(self.layout.set(rows).figures.glob("*.png"))}

    def metrics(self, rows: str, ignoring: Collection[Cause] = IGNORED_WHEN_READING) -> "Metrics":
        """Return a set's scores over all of its splits."""
        self.require(rows, ignoring=ignoring)
        return self.unchecked_metrics(rows)

    def unchecked_metrics(self, rows: str) -> "Metrics":
        """Return them even if they are stale, for a caller that says so."""
        from heldout.evaluation.results import Metrics

        is_several = self.config.split.is_several
        folder = self.layout.set(rows) if is_several else self.layout.scored(rows, 0)
        return Metrics.load(folder.metrics)

    def predictions(self, rows: str) -> "pd.DataFrame":
        """Return the ensemble's prediction and the outcome of each sample that a split scored."""
        import pandas as pd

        from heldout.core.ids import SAMPLE_ID
        from heldout.core.samples import load_samples
        from heldout.storage.parquet import read_table

        splits, layout = self.metrics(rows).splits, self.layout
        parts = [read_table(layout.scored(rows, n).ensemble).to_pandas() for n in range(splits)]
        if splits > 1:
            parts = [part.assign(split=number) for number, part in enumerate(parts)]
        owner = layout.set(rows) if rows.startswith(EXTERNAL) else layout
        samples = load_samples(owner.samples, columns=[])
        outcomes = samples.table.select([SAMPLE_ID, *samples.schema.outcomes]).to_pandas()
        table: pd.DataFrame = pd.concat(parts)
        return table.merge(outcomes, "left", on=SAMPLE_ID, suffixes=("", "_observed"))
