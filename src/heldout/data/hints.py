"""What a column's name suggests that it holds."""

import re
from collections.abc import Sequence

_PERSON = "patient|subject|participant|individual|person|user|customer|speaker|donor"
_SUFFIX = "(id|no|nr|nbr|num|number|code|#)"
_UNIT_ID = (
    rf"\b({_PERSON}) ?{_SUFFIX}$|\bid ?({_PERSON})$|^mrn$"
    r"|\b(respondent|student|client|member|employee|household|animal|mouse) ?id$"
    r"|^(record|study|case|pat|pt|subj|usubj|sub|p)? ?id$"
)
_REDCAP = {"redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance"}


def unit_ids(names: Sequence[str]) -> list[str]:
    """Return those of a file's columns that are named as the ID of a patient, or a like unit."""
    # A REDCap export starts with the record's ID, whatever its name.
    if _REDCAP.intersection(names[1:2]):
        return [names[0]]
    return [name for name in names if _has(name, _UNIT_ID)]


def names_a_person(name: str) -> bool:
    return _has(name, rf"\b({_PERSON}) ?({_SUFFIX}|name)?$")


def names_a_code(name: str) -> bool:
    return _has(name, r"codes?\b|\b(diag|icd|dx\b|cpt\b|drg\b|zip\b|procedure)")


def names_an_amount(name: str) -> bool:
    """Zero is a usual value of these: someone has no job, or paid nothing."""
    return _has(
        name,
        r"\b(salary|wage|income|earnings|pay|bonus|hours|hrs|amount|amt|count|cost|fee|price|dose"
        r"|balance|sales|revenue|spend|rent|loan|debt)s?\b",
    )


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
