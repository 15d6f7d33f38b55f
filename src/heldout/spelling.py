"""Telling when two names or words, as people type them, are the same."""

import re
import unicodedata

_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\ufeff"))


def tidy(text: str) -> str:
    """Remove differences that can't be seen: kinds of space, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """Also remove letter case and full-width forms."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def fold_name(name: str) -> str:
    """Fold a column's name, so that `Body Mass` is `body_mass`."""
    return re.sub(r"[ _]+", "_", fold(name))
