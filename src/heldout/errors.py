"""The one error that bad input raises, and how to tell it from a fault in a user's code."""

import traceback


class HeldoutError(ValueError):
    """Bad input. The message names the file or key, what was found, and the way out."""


USER_MODULE = "heldout_user_"
"""How the names of modules made from users' files start."""


def is_from_user_code(error: BaseException) -> bool:
    """Say whether an error passed through a user's file. It then keeps its traceback."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__", "").startswith(USER_MODULE) for frame, _ in frames)
