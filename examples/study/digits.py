"""How many digits the study's numbers get."""

import math


def number(value: float | None, like: float | None = None) -> str:
    """Write three decimals or, for large and small values, four digits. `like` sets the size."""
    if value is None:
        return "undefined"
    size = abs(like or value)
    if size and not 1e-7 < size < 1e12:
        return f"{value:.3e}"
    decimals = 3 if 0.1 <= size < 10 or not size else 3 - math.floor(math.log10(size))
    return f"{value:,.{max(decimals, 0)}f}"
