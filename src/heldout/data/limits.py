"""The largest input that heldout takes."""

from pathlib import Path

from heldout.errors import HeldoutError

LIMITS = {
    "bytes": 32 * 2**30,
    "rows": 50_000_000,
    "columns": 50_000,
    "cells": 2_000_000_000,
    "classes": 1_000,
}


def check_size(path: Path, *, rows: int = 0, columns: int = 0) -> None:
    found = {
        "bytes": path.stat().st_size,
        "columns": columns,
        "rows": rows,
        "cells": rows * columns,
    }
    for what, count in found.items():
        if count > LIMITS[what]:
            raise HeldoutError(
                f"{path} has more than {LIMITS[what]:,} {what}, which is heldout's limit. "
                "Use a part of the table."
            )
