"""Replaces a result folder in one step, and keeps whatever else its owner put there."""

import ctypes
import errno
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import RelfitError

SUMMARY = "summary.json"
REPORT = "report.html"

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def read_summary(path: Path) -> dict[str, Any] | None:
    """None unless the file is a summary that relfit wrote."""
    try:
        summary = json.loads(path.read_bytes()) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return None
    return summary if isinstance(summary, dict) and "relfit_version" in summary else None


def own_files(folder: Path) -> set[str]:
    """The names that relfit wrote. A report may be added later, and would be stale beside a new fit."""
    summary = read_summary(folder / SUMMARY)
    return set() if summary is None else {SUMMARY, REPORT, *summary.get("files", ())}


def refuse_foreign(folder: Path, name: str) -> None:
    # Asked twice, as another run may be swapping its own result in.
    if all(os.path.lexists(folder / name) and name not in own_files(folder) for _ in range(2)):
        raise RelfitError(
            f"{folder / name} would be replaced, and no {SUMMARY} there says that relfit wrote it. "
            "Move it away, or give --output-dir."
        )


def swap_in(new: Path, folder: Path) -> None:
    """Puts `new` in the folder's place. What was there is left beside `new`, for `retire`."""
    swap = new.rename(new.with_name("swap"))
    try:
        swap.rename(folder)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
    else:
        return
    for name in {entry.name for entry in folder.iterdir()} - own_files(folder):
        # Linked, a user's file is never out of sight. What cannot be linked is moved by `retire`.
        with suppress(OSError):
            os.link(folder / name, swap / name, follow_symlinks=False)
    if not _exchange(swap, folder):
        folder.rename(new.with_name("old"))
        swap.rename(folder)


def retire(scratch: Path, folder: Path) -> None:
    """Removes the result that `swap_in` left, wherever it was stopped, and gives back all other files."""
    if (scratch / "old").exists() and not folder.exists():
        (scratch / "old").rename(folder)
    for spare in filter(Path.exists, (scratch / "old", scratch / "swap")):
        own = own_files(spare)
        # The summary goes last, as it tells a later run which files are relfit's.
        for entry in sorted(spare.iterdir(), key=lambda entry: entry.name == SUMMARY):
            home = folder / entry.name
            if entry.name in own or (os.path.lexists(home) and os.path.samestat(home.lstat(), entry.lstat())):
                entry.unlink()
            elif not os.path.lexists(home):
                folder.mkdir(exist_ok=True)
                entry.rename(home)
        spare.rmdir()


def _exchange(one: Path, other: Path) -> bool:
    """False where the system or the file system has no such call."""
    renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
    if renameat2 is None:
        return False
    return renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE) == 0
