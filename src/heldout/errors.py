"""The one error that bad input raises."""


class HeldoutError(ValueError):
    """Bad input. The message names the file or key, what was found, and the way out."""
