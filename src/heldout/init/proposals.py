"""What `heldout init` proposes for a table, and what it asks the user to check."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from heldout.audit.lookalikes import SURE_GROUPS
from heldout.audit.sample_size import shortage
from heldout.audit.splits import audit_split
from heldout.config.base import SPELLINGS
from heldout.config.data import EVERY_COLUMN, Dialect
from heldout.config.file import load_config
from heldout.core.samples import type_of
from heldout.core.schema import Finding, Form, notes_on
from heldout.core.task import TaskKind, task_for
from heldout.errors import HeldoutError
from heldout.init.columns import (
    are_coarse,
    are_codes,
    holds_codes,
    horizon_for,
    may_be_weights,
    namesakes,
    question_about_events,
    weight_by_word,
)
from heldout.init.costs import Shape
from heldout.init.free_text import is_free_text
from heldout.init.images import are_there, names_images, shared_prefixes
from heldout.init.panels import is_panel, time_of_panel
from heldout.init.presets import Effort, Preset, preset_for, unchecked_preset
from heldout.init.published import models_of, read_risks, shortage_for, validation_preset
from heldout.phrases import counted, fold, fold_name, only_if, quoted, shortest, some
from heldout.reading.categories import rows_by_word
from heldout.reading.columns import ColumnReader
from heldout.reading.folders import FILE, FOLDER, IMAGE, LABEL, PARTITION
from heldout.reading.missing_codes import is_surely_a_code
from heldout.reading.names import unit_ids
from heldout.reading.outcomes import (
    competing_words,
    other_words,
    positive_class,
    read_events,
    read_times,
    word_for_events,
)
from heldout.reading.samples import read_samples
from heldout.reading.tables import Cells
from heldout.reading.type_warnings import are_quantities
from heldout.splits.methods import make_split
from heldout.storage.layout import REFIT

_ID_NAME = re.compile(r"(?i:(^|[\W_])(u?id|key|index|no|nr|num|number)|#)$|[a-z]U?I[dD]$")
_SUBGROUPS = ("sex", "gender", "age", "race", "ethnicity", "site", "centre", "center", "hospital")
_WILL_STOP = "The run will stop until this is fixed."
_CENSORED = re.compile(
    r"0|no|none|false|cens.*|alive|living|(no|without)[ _]events?|event[ _-]?free", re.I
)
_MAX_CAUSES = 8
_MAX_CLASSES = 20
_BALANCED = 1 / 3
"""If a class has a smaller share, a model of middling strength seldom gives it even odds."""
_TO_CHECK = (
    "target_leak",
    "linear_leak",
    "possible_group",
    "repeated_units",
    "batch_confounding",
    "identifier",
    "missing_code",
    "limit_as_missing",
    "rare_class",
    "dates_as_numbers",
    "quantities_as_categories",
    "quantities_as_classes",
    "header_rows",
    "unnamed_columns",
    "short_rows",
    "unused_labels",
    "sas_formats",
    "unused_index",
    "zero_weights",
)


@dataclass
class Proposal:
    """`data` and `split` start with what the flags say. Nothing there is ever replaced."""

    data: dict[str, Any]
    split: dict[str, Any]
    effort: Effort
    targets: list[str] = field(default_factory=list)
    """All of them. `data` has the first, which decides the task."""
    published: list[str] = field(default_factory=list)
    """The columns of predictions to validate, in place of training."""
    threshold: float | str = 0.5
    rows: int = 0
    is_folder: bool = False
    reasons: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    suspects: list[str] = field(default_factory=list)
    """Columns that may give the target away."""
    possible_weights: list[str] = field(default_factory=list)
    group: str | None = None
    cluster: str | None = None
    date: str | None = None
    """A column by which the rows could be split in time."""
    gap: str = "30 days"
    """An example that suits the time's column."""
    types: Mapping[str, str] = field(default_factory=dict)
    codes: dict[str, list[str]] = field(default_factory=dict)
    """By column, the values that may stand for "no value", and that the user must settle."""
    forms: dict[str, Form] = field(default_factory=dict)
    sample_size: tuple[bool, str] | None = None
    subgroups: list[str] = field(default_factory=list)

    @property
    def data_keys(self) -> dict[str, Any]:
        """The cluster and what may be weights are no features, whatever else is excluded."""
        excluded = self.data.get("exclude", [])
        more = [
            its for its in (self.cluster, *self.possible_weights) if its and its not in excluded
        ]
        return self.data | ({"exclude": [*excluded, *more]} if more else {})

    def choose(self, section: str, key: str, value: Any, reason: str) -> None:
        if key not in (keys := getattr(self, section)):
            keys[key] = value
            shown = some(value, 10) if isinstance(value, list) else quoted(value)
            shown = shortest(value) if isinstance(value, float) else shown
            self.reasons.append(f"{section}.{key} is {shown}: {reason}.")


def propose(cells: Cells, dialect: Dialect, proposal: Proposal) -> Preset:
    """Fill in the proposal, and return the protocol and the models that go with it."""
    proposal.rows, proposal.is_folder = len(cells.table), cells.is_folder
    reader = ColumnReader(cells, dialect)
    _target(reader, proposal)
    if cells.is_folder:
        _roles_in_a_folder(cells, proposal)
    else:
        _weights(reader, proposal)
        _roles(reader, proposal)
    try:
        if proposal.data.get("smiles"):
            return _for_molecules(proposal)
        _group(cells, proposal)
        _cluster(cells, proposal)
        _types(reader, proposal)
        _subgroups(cells, proposal)
        if proposal.published:
            return _for_validation(reader, proposal)
        preset = _from_the_audit(proposal)
        _time(cells, proposal)
        return preset
    except HeldoutError as error:
        proposal.checks.append(f"{_WILL_STOP} {error}")
    if proposal.published:
        return validation_preset(proposal.published)
    columns = len(_without_a_role(cells, proposal))
    shape = Shape.guessed(proposal.rows, columns, has_molecules=bool(proposal.data.get("smiles")))
    return unchecked_preset(proposal.effort, shape, proposal.split.get("method", "random"))


def _target(reader: ColumnReader, proposal: Proposal) -> None:
    name = proposal.data["target"]
    if "event" in proposal.data:
        _time_to_event(reader, proposal)
        return
    if question := question_about_events(reader.cells, name):
        proposal.checks.append(question)
    rows = rows_by_word(reader.categories(name))
    kind, reason = _task(reader, name, len(rows))
    if kind == "multiclass" and proposal.published and all(map(str.isdigit, rows)):
        kind, reason = "regression", "the target has several numbers, and one column predicts it"
    if kind == "multiclass" and "task" not in proposal.data and all(map(str.isdigit, rows)):
        proposal.checks.append(
            "The labels are numbers. If they are amounts, the task is regression."
        )
    proposal.choose("data", "task", kind, reason)
    if proposal.data["task"] == "binary" and rows:
        try:
            positive, reason = positive_class(list(rows), None, "--"), "by convention"
        except HeldoutError:
            sizes = weight_by_word(reader, name, proposal.data.get("weight"))
            positive, reason = min(sorted(sizes), key=sizes.__getitem__), "it is the rarer class"
            if len(set(sizes.values())) == 1:
                reason = "the classes are equally common, and it is the first by name"
        proposal.choose("data", "positive", positive, reason)
        if not proposal.published:
            _threshold(reader, proposal)


def _threshold(reader: ColumnReader, proposal: Proposal) -> None:
    """Youden's rule favours neither class, and needs no calibration. F1 ignores true negatives."""
    weight = proposal.data.get("weight")
    by_target = {name: weight_by_word(reader, name, weight) for name in proposal.targets}
    shares = [
        (count / sum(rows.values()), label, name)
        for name, rows in by_target.items()
        for label, count in rows.items()
    ]
    share, label, name = min(shares)
    if share < _BALANCED:
        proposal.threshold = "youden"
        proposal.reasons.append(
            f"select.threshold is youden: only {100 * share:.2g}% of {quoted(name)} is "
            f"{quoted(label)}{only_if(weight, ' by weight')}, and a threshold of 0.5 can miss most "
            "such rows. Youden's rule "
            "takes the one with the highest sensitivity plus specificity on validation rows. If "
            "you know the risk at which you would act, write that."
        )


def _time_to_event(reader: ColumnReader, proposal: Proposal) -> None:
    data = proposal.data
    proposal.choose("data", "task", "survival", "--event says which times are censored")
    times = np.asarray(read_times(reader, data["target"]))
    if proposal.published and "horizon" not in data:
        raise HeldoutError(
            f"By what time is {quoted(proposal.published[0])} the risk of the event? Give it with "
            f"--horizon, in the unit of {quoted(data['target'])}."
        )
    proposal.choose("data", "horizon", *horizon_for(data["target"], times))
    name, rows = data["event"], rows_by_word(read_events(reader, data["event"], []))
    if len(rows) > 2 and "competing" not in data:
        _competing(proposal, rows)
    competing = competing_words(name, list(rows), data.get("competing", []))
    rest = other_words(f"Column {quoted(name)}", list(rows), competing)
    word = word_for_events(name, rest, data.get("positive"))
    events = counted(rows.get(word, 0), "row")
    proposal.choose(
        "data", "positive", word, f"by convention it marks an event, which {events} had"
    )
    others = _without_a_role(reader.cells, proposal)
    if not proposal.published and (names := namesakes(others, [data["target"], data["event"]])):
        proposal.suspects += names
        proposal.checks.append(
            f"{some(names)} may be another form of the outcome. If so, list it in data.exclude."
        )


def _competing(proposal: Proposal, rows: Mapping[str, int]) -> None:
    name, positive = proposal.data["event"], proposal.data.get("positive")
    listed_codes = ", ".join(
        f"{quoted(word)} ({counted(rows[word], 'row')})" for word in sorted(rows)[:6]
    )
    censored = [word for word in rows if _CENSORED.fullmatch(word)]
    if len(censored) != 1 or len(rows) > _MAX_CAUSES:
        raise HeldoutError(
            f"The event column {quoted(name)} holds {listed_codes}. Which is the event, and which "
            "means censored? Give the event's code with --positive, and those of competing events "
            "with --competing."
        )
    causes = sorted(set(rows) - set(censored))
    if positive is None:
        event = causes[0] if causes[0].isdigit() else max(causes, key=rows.__getitem__)
        proposal.choose("data", "positive", event, "it is a guess")
    else:
        event = positive_class(causes, positive, "--")
    reason = "to count other events as censoring would overstate the risk"
    proposal.choose("data", "competing", [word for word in causes if word != event], reason)
    proposal.checks.append(
        f"Which code of {quoted(name)} is the event? It holds {listed_codes}. The study predicts "
        f"{quoted(event)}, takes {quoted(censored[0])} for censoring, and any other for an event "
        "that precludes it. Otherwise, change data.positive and data.competing."
    )


def _task(reader: ColumnReader, name: str, distinct: int) -> tuple[TaskKind, str]:
    if distinct == 2:
        return "binary", "the target has two values"
    try:
        numbers = np.asarray(reader.numbers(name).drop_null())
    except HeldoutError:
        labels = reader.categories(name).drop_null()
        if distinct > _MAX_CLASSES and not are_codes(name, labels):
            if _is_mostly_numbers(labels):
                return "regression", "most of the target's cells are numbers"
            if are_quantities(pc.unique(labels)):
                return "regression", "the target's cells are numbers with a unit or a sign"
        return "multiclass", f"the target has {distinct:,} labels"
    if distinct <= _MAX_CLASSES and (numbers == numbers.round()).all():
        return "multiclass", f"the target has only {distinct} whole numbers"
    return "regression", f"the target has {distinct:,} different numbers"


def _is_mostly_numbers(text: pa.ChunkedArray) -> bool:
    return bool(pc.mean(pc.match_substring_regex(text, r"^[-+]?[\d.,]+$")).as_py() > 0.5)


def _without_a_role(cells: Cells, proposal: Proposal) -> list[str]:
    data = proposal.data
    taken = {
        *proposal.targets,
        data.get("event"),
        data.get("weight"),
        data.get("id"),
        proposal.split.get("group"),
        proposal.split.get("column"),
        *proposal.data_keys.get("exclude", []),
        *data.get("text", []),
        *data.get("images", []),
    }
    return [name for name in cells.table.column_names if name not in taken]


def _weights(reader: ColumnReader, proposal: Proposal) -> None:
    """Only the user knows how the rows were drawn. Until then, no model may learn it from them."""
    weight = proposal.data.get("weight", "")
    if weight is None:
        return
    others = [
        name for name in _without_a_role(reader.cells, proposal) if name not in proposal.published
    ]
    proposal.possible_weights = names = [name for name in others if may_be_weights(reader, name)]
    if names and weight:
        proposal.reasons.append(
            f"data.exclude has {some(names, 10)}: further weights can give the target away."
        )
    elif names:
        proposal.checks.append(
            f"Does {'one of ' * (len(names) > 1)}{some(names)} say how many members of the "
            "population each row stands for? Then start again with --weight "
            f"{quoted(names[0])}, or set data.weight. Until then each row counts once, so risks "
            "and scores hold for this sample only. A weight can give the target away, so such a "
            "column is in data.exclude. If it is a measurement, take it out of there."
        )


def _roles(reader: ColumnReader, proposal: Proposal) -> None:
    cells, data, split = reader.cells, proposal.data, proposal.split
    names = _without_a_role(cells, proposal)
    if not (proposal.published or data.get("smiles", any(map(_names_molecules, names)))):
        _text_and_images(reader, proposal)
    for name in _without_a_role(cells, proposal):
        values = pc.unique(cells.text(name))
        words = {SPELLINGS.get(fold(word or "")) for word in values[:10].to_pylist()}
        if len(values) < 10 and None not in words and {"train", "test"} <= words:
            if "method" not in split:
                proposal.choose("split", "method", "column", "the table comes with a split")
                proposal.choose("split", "column", name, "it says train or test")
        elif _names_molecules(name):
            proposal.choose("data", "smiles", name, "its name says that it holds molecules")
        elif _ID_NAME.search(name) and len(values) == proposal.rows and not values.null_count:
            proposal.choose("data", "id", name, "it is named like an ID, and differs in every row")
    if data.get("smiles"):
        proposal.choose("split", "method", "scaffold", "it tests on new kinds of molecule")


def _names_molecules(name: str) -> bool:
    return "smiles" in fold_name(name) or fold_name(name) == "mol"


def _text_and_images(reader: ColumnReader, proposal: Proposal) -> None:
    cells, data = reader.cells, proposal.data
    if "images" not in data:
        # A file's name can be the row's ID as well.
        names = [*filter(None, [data.get("id")]), *_without_a_role(cells, proposal)]
        named = [name for name in names if names_images(reader, name)]
        if found := [name for name in named if are_there(reader, name)]:
            proposal.choose("data", "images", found, "the cells are paths to images")
        elif named:
            proposal.checks.append(
                f"{some(named)} names images, but none is found from the table's folder or from "
                "this one. To learn from them, give each cell its folder, as in images/1.jpg, and "
                "start again."
            )
    if "text" not in data and (
        texts := [name for name in _without_a_role(cells, proposal) if is_free_text(reader, name)]
    ):
        proposal.choose("data", "text", texts, "the cells are free text")
    if data.get("text"):
        proposal.checks.append(
            f"Was the text in {some(data['text'])} written before the outcome was known? Later "
            "text, such as a discharge note, can give the outcome away, and no check finds that. "
            "If so, move the column from data.text to data.exclude."
        )


def _roles_in_a_folder(cells: Cells, proposal: Proposal) -> None:
    classes = pc.unique(cells.table[LABEL].drop_null()).to_pylist()
    proposal.reasons.insert(0, f"The classes are the folders {some(classes, 10)}.")
    proposal.choose("data", "images", [IMAGE], "each file is a sample")
    proposal.choose("data", "id", FILE, "it is the file's path within the folder")
    table = cast(pa.Table, cells.table).filter(cells.table[LABEL].is_valid())
    if blank := proposal.rows - len(table):
        proposal.checks.append(
            f"With no class's folder, {counted(blank, 'image has', 'images have')} no label, and "
            "the study leaves those out. `heldout predict` takes their folder."
        )
    if PARTITION in table.column_names and "method" not in proposal.split:
        names = pc.unique(table[PARTITION]).to_pylist()
        if {"train", "test"} <= {SPELLINGS[fold(name)] for name in names}:
            proposal.choose("split", "method", "column", "the folder comes with a split")
            proposal.choose("split", "column", PARTITION, f"it has the folders {some(names)}")
        else:
            proposal.checks.append(
                f"The images in {some(names)} are split anew, since a supplied split needs "
                "labelled images in both train/ and test/. To keep a folder as the test set, name "
                "it test, and start again."
            )
    if "group" not in proposal.split:
        _subjects(table, proposal)


def _subjects(table: pa.Table, proposal: Proposal) -> None:
    nested = table.filter(pc.not_equal(table[FOLDER], table[FILE]))
    subjects = len(pc.unique(nested[FOLDER]))
    is_parted = "column" in proposal.split and (
        len(nested.group_by([FOLDER, PARTITION]).aggregate([])) > subjects
    )
    if subjects >= SURE_GROUPS and not is_parted:
        reason = (
            f"the classes have {subjects:,} subfolders, which are taken for subjects. The images "
            "of each stay in one partition"
        )
        proposal.choose("split", "group", FOLDER, reason)
        if len(nested.group_by([FOLDER, LABEL]).aggregate([])) > subjects:
            proposal.checks.append(
                "Subfolders of one name in two classes are taken for one subject. If each class "
                "numbers its own subjects, give those subfolders different names."
            )
    elif subjects > 1:
        proposal.checks.append(
            f"Are the classes' subfolders, such as {quoted(nested[FOLDER][0])}, subjects? Then set "
            f"split.group to {FOLDER}, so that the images of each stay in one partition."
            + only_if(is_parted, " The supplied split has some in two, which flatters the score.")
        )
    elif prefixes := shared_prefixes(table[FILE].to_pylist()):
        proposal.checks.append(
            f"Many files' names start alike, as with {some(prefixes, 3)}. If those are subjects, "
            "the score will be too good unless each one's images stay together. Give each a "
            "subfolder in its class's folder, or list the images in a table, and start again."
        )


def _group(cells: Cells, proposal: Proposal) -> None:
    """Set the group where it is all but certain. The audit raises the other cases."""
    if proposal.split.get("method", "random") not in ("random", "none"):
        return  # A time or a supplied split may part a patient's rows on purpose.
    repeating = _repeating_ids(cells, proposal)
    if proposal.split.get("group", "") is None and repeating:
        proposal.choose("split", "ungrouped", list(repeating), "--group says that there is none")
    elif len(repeating) == 1:
        name, values = repeating.popitem()
        if len(values) >= SURE_GROUPS and not values.null_count:
            reason = (
                f"it is named like the ID of a person or a record, and has {len(values):,} values "
                f"in {proposal.rows:,} rows. "
                + (
                    "Intervals draw the rows of each together"
                    if proposal.published
                    else "The rows of each stay in one partition"
                )
            )
            proposal.choose("split", "group", name, reason)


def _repeating_ids(cells: Cells, proposal: Proposal) -> dict[str, pa.Array]:
    """Return the values of each column that is named like the ID of a unit with several rows."""
    return {
        name: values
        for name in unit_ids(cells.table.column_names)
        if name not in (*proposal.targets, proposal.data.get("id"))
        and len(values := pc.unique(cells.text(name))) < proposal.rows
    }


def _cluster(cells: Cells, proposal: Proposal) -> None:
    """In time, a customer's later rows are what the model is for, so they must not be a group."""
    if proposal.split.get("method") != "time":
        return
    if group := proposal.split.get("group"):
        if is_panel(cells, group, proposal.split["column"]):
            proposal.checks.append(
                f"With split.group, each {quoted(group)} keeps only its rows in the period in "
                "which it first appears, and the score is for new ones. To predict later rows of "
                "known ones, name it in evaluate.cluster and data.exclude instead."
            )
        return
    sizes = {name: len(values) for name, values in _repeating_ids(cells, proposal).items()}
    # The coarsest, since a household holds its members.
    if names := sorted(
        (name for name in sizes if sizes[name] >= SURE_GROUPS), key=sizes.__getitem__
    ):
        proposal.cluster = name = names[0]
        proposal.reasons.append(
            f"evaluate.cluster is {quoted(name)}: it is named like the ID of a person or a record, "
            f"and has {sizes[name]:,} values in {proposal.rows:,} rows. Models learn from the "
            "earlier rows of each and are scored on the later ones, and intervals draw each one's "
            "rows together. It is in data.exclude, so that no model learns it by heart. If the "
            f"score should hold for new ones instead, set split.group to {quoted(name)}."
        )


def _time(cells: Cells, proposal: Proposal) -> None:
    """Ask what only the user knows: whether time matters, and how late a label comes."""
    split = proposal.split
    if split.get("method") == "time" and "gap" not in split:
        proposal.checks.append(
            "How long does it take until a row's label is known? If the label is about what "
            "follows, such as a default in the next months, set split.gap to that time (as in "
            f"`gap: {proposal.gap}`). Without it, models learn from labels that nobody had yet, "
            "and the score can be too good."
        )
    if "method" in split:
        return
    unit = split.get("group") or proposal.group or next(iter(split.get("ungrouped", [])), None)
    if unit and (time := time_of_panel(cells, unit, proposal.types)):
        proposal.date = time
        proposal.checks.append(
            f"This looks like a panel: each {quoted(unit)} has a row for several values of "
            f"{quoted(time)}. A random split scores the model on times that it has learned from. "
            f"If it will predict later rows of known ones, start again with --time {quoted(time)} "
            "and no --group. That splits by time, sets evaluate.cluster and offers split.gap."
        )
    elif proposal.date:
        proposal.checks.append(
            f"{quoted(proposal.date)} holds dates. If the model will predict later data, split by "
            "time."
        )


def _types(reader: ColumnReader, proposal: Proposal) -> None:
    if names := [
        name for name in _without_a_role(reader.cells, proposal) if holds_codes(reader, name)
    ]:
        reason = "its cells mix numbers with codes that have letters, so all are read as codes"
        proposal.choose("data", "categorical", names, reason)


def _subgroups(cells: Cells, proposal: Proposal) -> None:
    names = [name for name in _without_a_role(cells, proposal) if fold_name(name) in _SUBGROUPS]
    if names:
        proposal.subgroups = names
        proposal.reasons.append(
            f"evaluate.slices is {some(names, 10)}: reviewers ask for these subgroups' scores."
        )


def _from_the_audit(proposal: Proposal) -> Preset:
    """Audit the proposed study. Identifiers are taken up, and the rest is for the user to judge."""
    preset, findings = _audited(proposal)
    if _list_the_sure_codes(proposal, findings):
        preset, findings = _audited(proposal)
    if identifiers := [finding for finding in findings if finding.check == "identifier"]:
        for finding in identifiers:
            if finding.count == proposal.rows:
                proposal.choose("data", "id", finding.columns[0], "it differs in every row")
        if rest := [f.columns[0] for f in identifiers if f.columns[0] != proposal.data.get("id")]:
            proposal.choose(
                "data", "exclude", rest, "such a column names rows, and predicts nothing"
            )
        preset, findings = _audited(proposal)

    for finding in findings:
        if (finding.check, finding.columns) == ("possible_group", [proposal.cluster]):
            continue
        if finding.level == "error":
            proposal.checks.append(f"{_WILL_STOP} {finding.with_examples}")
        elif finding.check in _TO_CHECK:
            proposal.checks.append(finding.with_examples)
        if finding.check.endswith("_leak"):
            proposal.suspects += [name for name in finding.columns if name not in proposal.suspects]
        if finding.check == "missing_code":
            _add(proposal.codes, finding)
        if finding.check == "possible_group":
            proposal.group = proposal.group or finding.columns[0]
    proposal.reasons += notes_on(proposal.forms)
    if proposal.sample_size:
        is_short, sentence = proposal.sample_size
        way_out = " Fewer features, chosen without looking at the outcome, overfit less."
        (proposal.checks if is_short else proposal.reasons).append(
            sentence + only_if(is_short, way_out)
        )
    return preset


def _list_the_sure_codes(proposal: Proposal, findings: list[Finding]) -> bool:
    """Add codes such as -999 to data.missing, for the columns in which they lie apart."""
    given, sure = proposal.data.get("missing", {}), dict[str, list[str]]()
    for finding in findings:
        if (
            finding.check == "missing_code"
            and finding.level == "error"
            and is_surely_a_code(finding.value)
        ):
            _add(sure, finding)
            proposal.reasons.append(
                f"data.missing has {finding.value} for {some(finding.columns, 10)}: it is a usual "
                "code for no value, and lies far from the others. If it is real, move it to "
                "data.not_missing."
            )
    if sure:
        keys = given if isinstance(given, dict) else {EVERY_COLUMN: given}
        proposal.data["missing"] = keys | {
            name: [*keys.get(name, []), *its] for name, its in sure.items()
        }
    return bool(sure)


def _add(codes: dict[str, list[str]], finding: Finding) -> None:
    for name in finding.columns:
        codes.setdefault(name, []).append(finding.value)


def _for_validation(reader: ColumnReader, proposal: Proposal) -> Preset:
    task, first = task_for(proposal.data["task"]), proposal.published[0]
    preset = _from_the_audit(proposal)
    risks = {}
    for name in only_if(task.predicts_probabilities, proposal.published):
        try:
            risks[name] = read_risks(reader, name)
        except HeldoutError as error:
            proposal.checks.append(f"{_WILL_STOP} {error}")
    if task.has_threshold:
        positive = proposal.data["positive"]
        proposal.checks += [
            f"Is {quoted(first)} the risk of {quoted(positive)}? If not, change data.positive.",
            "Set select.threshold to the risk at which you would act, before you see a score.",
        ]
    # Riley's formulas take rows of equal weight. With others, the report goes by its intervals.
    if task.has_threshold and first in risks and not proposal.data.get("weight"):
        rows = rows_by_word(reader.categories(proposal.data["target"]))
        is_short, sentence = shortage_for(risks[first], rows.get(positive, 0), sum(rows.values()))
        (proposal.checks if is_short else proposal.reasons).extend(filter(None, [sentence]))
    return preset


def _for_molecules(proposal: Proposal) -> Preset:
    proposal.checks.append("Only the molecules are features. List others in data.features.")
    preset, findings = _audited(proposal, invalid_smiles="drop")
    for finding in findings:
        if finding.check == "invalid_smiles":
            reason = f"RDKit can't parse {counted(finding.count, 'row')}, which the report will say"
            proposal.choose("data", "invalid_smiles", "drop", reason)
        elif finding.level == "error":
            proposal.checks.append(f"{_WILL_STOP} {finding.with_examples}")
    return preset


def _audited(proposal: Proposal, **data: str) -> tuple[Preset, list[Finding]]:
    keys = proposal.data_keys | data | {"target": proposal.targets}
    published = models_of(proposal.published[:1])
    config = load_config(
        {"data": keys, "split": proposal.split} | ({"models": published} if published else {})
    )
    # Descriptors take most of the time that molecules need, and decide nothing here.
    samples = read_samples(config.data, config.split.columns, wanted=["MolWt"])
    proposal.forms, proposal.types = samples.schema.forms, samples.schema.features
    proposal.date = next((name for name, kind in proposal.types.items() if kind == "date"), None)
    if samples.times is not None and type_of(samples.times) == "numeric":
        proposal.gap = "2"
    split = config.split
    if "duplicates" not in proposal.split and are_coarse(samples):
        reason = "the features take so few values that many rows are identical by chance"
        proposal.choose("split", "duplicates", "independent", reason)
        split = split.model_copy(update={"duplicates": "independent"})
    if published:
        preset = validation_preset(proposal.published)
    else:
        preset = preset_for(proposal.effort, samples, split)
    split = split.model_copy(update=preset.design)
    first = make_split(samples, split)
    rows = ~make_split(samples, split, REFIT).rows("unused") if split.refit else first.rows("train")
    proposal.sample_size = shortage(samples, rows)
    return preset, audit_split(samples, first, split).findings
