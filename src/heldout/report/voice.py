"""Turn the workflow's sentences into those for a reader, who has patients and no config."""

import re
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

T = TypeVar("T")

_QUOTED = r"“[^”]*”|(?<!\w)'[^']*'(?!\w)"
_KEY = re.compile(r"`|\b(data|split|select|evaluate|train)\.[a-z_]+")
_OF_A_PARTITION = r"(?<!\d )\b(?P<role>(?i:training|tuning|test|validation|development)) rows\b"
"""Unless they are counted, a paper says "training data", and not "training women"."""
_NO_PROSE = ("anchor", "style", "name")


def without_advice(warning: str) -> str:
    """Keep what was found. The terminal has the sentences about the config, too."""
    first, *others = re.findall(rf"(?s)(?:{_QUOTED}|.)+?(?:\.(?= |$)|$)", warning) or [""]
    kept, is_advice = [first], False
    for sentence in others:
        goes_on = is_advice and sentence.startswith(" If not,")
        is_advice = goes_on or bool(_KEY.search(re.sub(_QUOTED, "", sentence)))
        kept += [] if is_advice else [sentence]
    return "".join(kept)


def calling_rows(one: str, several: str, names: Iterable[str]) -> Callable[[str], str]:
    """Return what puts these nouns for "row" and "rows", except in the user's own `names`."""
    own = {name for name in names if re.search(r"(?i)\brows?\b", name)}
    spared = "|".join([_QUOTED, *map(re.escape, sorted(own, key=len, reverse=True))])
    pattern = re.compile(rf"{spared}|{_OF_A_PARTITION}|(?P<a>\b[Aa] )?\b(?P<r>[Rr])ow(?P<s>s?)\b")

    def said(match: re.Match[str]) -> str:
        if not match["r"]:
            return f"{match['role']} data" if match["role"] else match[0]
        noun, article = several if match["s"] else one, match["a"] or ""
        if article and re.match("(?i)[aeio]|u[^ns]", noun):
            article = f"{article[0]}n "
        return article + (noun[0].upper() + noun[1:] if match["r"] == "R" else noun)

    return lambda text: pattern.sub(said, text)


def reworded(part: T, say: Callable[[str], str]) -> T:
    """Pass all the text of a report's part through `say`."""
    its: Any = part
    if isinstance(part, str):
        its = say(part)
    elif isinstance(part, list | tuple):
        its = type(part)(reworded(each, say) for each in part)
    elif is_dataclass(part) and getattr(part, "style", "") not in ("equation", "hash"):
        names = (field.name for field in fields(part) if field.name not in _NO_PROSE)
        its = replace(its, **{name: reworded(getattr(part, name), say) for name in names})
    result: T = its
    return result
