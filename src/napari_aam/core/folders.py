"""Whether a folder can be written to, and the folders in which napari-aam keeps a user's files."""

import os
import stat
from pathlib import Path

import platformdirs

from napari_aam.core.files import draft_in


def is_writable(folder: Path) -> bool:
    """Whether a file can be made in `folder`. One that is marked read-only is so for an administrator too."""
    # On Windows only trying tells, and `tempfile` takes a refusal for a name in use and tries two billion.
    probe = draft_in(folder)
    try:
        if not folder.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP) and os.name == "posix":
            return False
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError:
        return False
    return True


def cache_folder() -> Path:
    """Where files that can be made again are kept. Only the user can enter it."""
    return private_folder(platformdirs.user_cache_path("napari-aam"))


def private_folder(folder: Path) -> Path:
    """Make `folder` if need be, and close it to other users, along with anything that is already in it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder
