"""Where PyTensor keeps compiled code."""

import atexit
import logging
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

# We need no C compiler, so PyTensor's advice to install one would only worry every user of Windows.
logging.getLogger("pytensor.configdefaults").addFilter(lambda record: "g++" not in str(record.msg))


def ensure_writable() -> None:
    """Give PyTensor a temporary folder if its own cannot be written, since importing it would then fail."""
    if "pytensor" in sys.modules:
        return
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    default = "$LOCALAPPDATA/PyTensor" if sys.platform == "win32" else "~/.pytensor"
    chosen = [os.path.expandvars(default), *re.findall(r"base_compiledir=['\"]?([^,'\"]+)", flags)][-1]
    folder = Path(os.path.expanduser(chosen)).absolute()  # noqa: PTH111 (Path's own raises where there is no home)
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (_is_writable(nearest) and all(map(_is_writable, folder.glob("compiledir_*")))):
        temporary = Path(tempfile.mkdtemp(prefix="koh-"))
        owner = os.getpid()
        atexit.register(lambda: os.getpid() == owner and shutil.rmtree(temporary, ignore_errors=True))
        os.environ["PYTENSOR_FLAGS"] = f"{flags},base_compiledir='{temporary.as_posix()}'"


def _is_writable(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.W_OK | os.X_OK) and folder.is_dir()
