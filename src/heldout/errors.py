"""The one error that bad input raises, and how to tell it from a fault in a user's code."""

import sys
import traceback


class HeldoutError(ValueError):
    """Bad input. The message names the file or key, what was found, and the way out."""


USER_MODULE = "heldout_user_"
"""How the names of modules made from users' files start."""


def is_from_user_code(error: BaseException) -> bool:
    """Say whether an error passed through a user's file. It then keeps its traceback."""
    frames = traceback.walk_tb(error.__traceback__)
    return any(str(frame.f_globals.get("__name__")).startswith(USER_MODULE) for frame, _ in frames)


def stop_on_windows() -> None:
    """The commands and the workflow need a POSIX system. The library's functions don't."""
    if sys.platform == "win32":
        sys.exit(
            "Error: heldout does not run on Windows itself. Install and run it in WSL: "
            "https://learn.microsoft.com/windows/wsl/install"
        )
