"""The private folder beside a store's file, for what can be made again."""

import os
import stat
from contextlib import suppress
from pathlib import Path

_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


def cache_folder(store: Path) -> Path | None:
    """None if there is none, or if what has its name is not a folder of the store's owner."""
    try:
        found = _beside(store).lstat()
        is_ours = stat.S_ISDIR(found.st_mode) and found.st_uid == store.stat().st_uid
    except OSError:
        return None
    return _beside(store) if is_ours else None


def writable_cache_folder(store: Path, name: str) -> Path | None:
    """The subfolder `name`, made if missing. None unless this account, and no other, may write the store.

    Another account's `forget` could not enter the folder.
    """
    with suppress(OSError):
        file = store.stat()
        if not file.st_mode & _OTHERS_WRITE and file.st_uid == os.geteuid() and os.access(store, os.W_OK):
            _beside(store).mkdir(mode=0o700, exist_ok=True)
            if folder := cache_folder(store):
                folder.chmod(0o700)
                (folder / name).mkdir(mode=0o700, exist_ok=True)
                return folder / name
    return None


def _beside(store: Path) -> Path:
    return store.with_name(f"{store.name}-cache")
