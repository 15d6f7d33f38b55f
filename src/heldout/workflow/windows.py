"""The commands and the workflow need a POSIX system. The library's functions don't."""

import sys


def stop_on_windows() -> None:
    if sys.platform == "win32":
        sys.exit(
            "Error: heldout does not run on Windows itself. Install and run it in WSL: "
            "https://learn.microsoft.com/windows/wsl/install"
        )
