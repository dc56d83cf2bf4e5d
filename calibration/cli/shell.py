"""Commands that are printed for the user to paste."""

import re
import shlex
import sys


def command(*words: object) -> str:
    """The words as one line for this system's shell. Neither cmd.exe nor a Windows path knows single quotes."""
    if sys.platform != "win32":
        return shlex.join(map(str, words))
    return " ".join(word if re.fullmatch(r"[\w.:\\/-]+", word) else f'"{word}"' for word in map(str, words))
