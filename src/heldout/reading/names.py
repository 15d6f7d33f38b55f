"""Finding the columns that a config names, and what a column's name suggests that it holds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from heldout.config.models import Columns
from heldout.core.schema import ITEM
from heldout.errors import HeldoutError
from heldout.phrases import fold_name, quoted, some, suggestion

_PERSON = "patient|subject|participant|individual|person|user|customer|speaker|donor"
_SUFFIX = "(id|no|nr|nbr|num|number|code|#)"
_UNIT_ID = (
    rf"\b({_PERSON}) ?{_SUFFIX}$|\bid ?({_PERSON})$|^mrn$"
    r"|\b(respondent|student|client|member|employee|household|animal|mouse) ?id$"
    r"|^(record|study|case|pat|pt|subj|usubj|sub|p)? ?id$"
)
_PLACE = (
    "site|cent(er|re)|hosp(ital)?|clinic|inst(itution)?|facility|lab(oratory)?|study|cohort|run"
    "|lot|plate|chip|slide|lane|machine|instrument|operator|technician"
)
_PROCESS = (
    r"run|scan\w*|assay|seq|sequenc\w+|process\w*|extraction|prep|hyb\w*|acquisition|analysis"
    r"|collection|imaging|pcr|reagent|kit|production|study|trial|clinical|medical|recruit\w*"
    r"|enrol\w*|source|sample"
)
# Most of these words need to stand alone: a tumour's site is no batch, nor is a home run.
_BATCH = (
    r"(batch|\bscanner|\bsequencer|\bflow ?cell)( ?(id|no|nr|num|number|code|#|name|date))?( \d+)?$"
    rf"|(^|\b({_PROCESS}) ?)({_PLACE}) ?({_SUFFIX}|name|\d+)?$"
    rf"|^({_PROCESS}|plate) ?date$|^date (of )?({_PROCESS})$"
)
_REDCAP = {"redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance"}
_SAMPLING_WEIGHT = (
    r"\b(sampl(e|ing)|samp|survey|svy|design|case|row|instance|obs(ervation)?|freq(uency)?"
    r"|prob(ability)?|propensity|ipt?|pop(ulation)?|household|hh|panel|rak(ed|ing)|rep(licate)?"
    r"|post ?strat(ification)?|non ?response|expansion|analy(sis|tic)) ?(weight|wgh?t|wt)s?( \d+)?$"
    r"|\bip[tc]?w\b|^weights$"
)
# As Stata and the large public surveys spell it.
_SURVEY_WEIGHT = re.compile(
    r"([apf]|an)weight|dweight|pspwght|fnlwgt|finalwg?t|(per|asec|llcp)wt(\d\df)?|p?wgtp\d*"
    r"|wt(mec|int|saf)(\dyr|prp)|wtdr(d1|2d)|wtfinl|wtfa(_s?[ac])?|wtss(all|nr|ps)?|w_fstuwt|totwgt",
    re.I,
)


class ColumnFinder:
    """Finds columns by name: as written if there is one, else in another spelling."""

    def __init__(self, names: Iterable[str], source: object) -> None:
        self._names = dict.fromkeys(names)
        self._source = source
        self._by_folded: dict[str, list[str]] = {}
        for name in self._names:
            self._by_folded.setdefault(fold_name(name), []).append(name)

    def matches(self, wanted: str) -> list[str]:
        return [wanted] if wanted in self._names else self._by_folded.get(fold_name(wanted), [])

    def find(self, wanted: str, key: str) -> str:
        """Return the column that `key`, a config key or a flag, asks for."""
        matches = self.matches(wanted)
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise HeldoutError(
                f"{key}: {quoted(wanted)} could be {some(matches)} in {self._source}. "
                "Spell it exactly."
            )
        raise HeldoutError(
            f"{key}: {self._source} has no column {quoted(wanted)}. "
            + suggestion(wanted, self._names)
        )


def chosen_columns(columns: Columns, available: Sequence[str], key: str) -> set[str]:
    """Return those of the study's features that the model under `key` learns from."""
    parts, whole_columns = defaultdict(set), set(available)
    for name in available:
        parts[name].add(name)
        # A column of lists stands for all of its items.
        if (whole := name.partition(ITEM)[0]) not in whole_columns:
            parts[whole].add(name)
    finder = ColumnFinder(parts, "the study's list of features")

    def found(names: Iterable[str], role: str) -> set[str]:
        return {part for name in names for part in parts[finder.find(name, key + role)]}

    kept = found(columns.features or available, "features") - found(columns.exclude, "exclude")
    if available and not kept:
        raise HeldoutError(f"{key}exclude leaves no feature to learn from.")
    return kept


def unit_ids(names: Sequence[str]) -> list[str]:
    """Return those of a file's columns that are named as the ID of a patient, or a like unit."""
    # A REDCap export starts with the record's ID, whatever its name.
    if _REDCAP.intersection(names[1:2]):
        return [names[0]]
    return [name for name in names if _has(name, _UNIT_ID)]


def names_a_person(name: str) -> bool:
    return _has(name, rf"\b({_PERSON}) ?({_SUFFIX}|name)?$")


def names_a_batch(name: str) -> bool:
    """Sites count too, and so does the date of a run."""
    return _has(name, _BATCH)


def names_a_code(name: str) -> bool:
    return _has(name, r"codes?\b|\b(diag|icd|dx\b|cpt\b|drg\b|zip\b|procedure)")


def names_text(name: str) -> bool:
    return _has(
        name,
        r"\b(text|note|comment|review|remark|feedback|description|summary|narrative|report|message"
        r"|abstract|headline|title|tweet|sentence|complaint|transcript)s?$"
        r"|评论|文本|描述|备注|本文|コメント|レビュー",
    )


def names_a_name(name: str) -> bool:
    """Of a person, a thing or a place."""
    return _has(name, r"(name|\bauthor|address(e)?|\bstreet|住所|地址|姓名|氏名)s?( \d+)?$")


def names_an_amount(name: str) -> bool:
    """Zero is a usual value of these: someone has no job, or paid nothing."""
    return _has(
        name,
        r"\b(salary|wage|income|earnings|pay|bonus|hours|hrs|amount|amt|count|cost|fee|price|dose"
        r"|balance|sales|revenue|spend|rent|loan|debt)s?\b",
    )


def names_a_sampling_weight(name: str) -> bool:
    """`weight` alone is more often a body's, and with a unit even a sample's is a mass."""
    return bool(_SURVEY_WEIGHT.fullmatch(name.strip("_ "))) or _has(name, _SAMPLING_WEIGHT)


def names_a_date(name: str) -> bool:
    is_date = _has(name, r"(?<!up)(?<!candi)(?<!man)date\b|\b(dob|dt|datum|fecha|timestamp)\b")
    return is_date and not _has(name, r"\b(days|since|until|to date)\b")


def names_a_time(name: str) -> bool:
    """`time` alone says nothing, since a race has one too."""
    return _has(name, r"\b(clock|hour|time of day|start|dep|departure|arrival|appointment|at)\b")


def names_a_duration(name: str) -> bool:
    return _has(
        name,
        r"\b(dur|duration|elapsed|length|lap|pace|delay|spent|taken|total|mins?|minutes|secs?"
        r"|seconds|hours|hrs|mm ?ss|ratio|score|result|tit(er|re))\b(?<!hh mm ss)"
        r"|\b(run|race|finish|wait|waiting|travel|response|reaction|play|screen) ?time\b",
    )


def _has(name: str, pattern: str) -> bool:
    """Search a name's words, so that `visitDate2` and `Visit_date.2` are `visit date 2`."""
    words = re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return re.search(pattern, " ".join(words).lower()) is not None
