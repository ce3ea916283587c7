"""Private files and folders, and what makes them survive a power cut."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_REPLACE_ATTEMPTS = 1000


def make_folder(path: Path) -> None:
    path.mkdir(mode=0o700, exist_ok=True)


def write_file(path: Path, *parts: bytes) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(parts)


def sync_files(paths: Iterable[Path]) -> None:
    _sync(paths, os.O_RDWR)  # Windows flushes only what is open for writing.


def sync_folders(paths: Iterable[Path]) -> None:
    if os.name != "nt":  # Windows cannot open a folder; NTFS logs a file's name with the file.
        _sync(paths, os.O_RDONLY)


def sync_under(root: Path, files: list[Path]) -> None:
    """Make the files durable, with every folder that leads to them from `root`."""
    sync_files(files)
    folders = {root}
    for file in files:
        folder = file.parent
        while folder not in folders:
            folders.add(folder)
            folder = folder.parent
    sync_folders(folders)


def replace_file(path: Path, content: bytes) -> None:
    """Durable on return. A crash leaves the old content or the new, never a part."""
    temporary = path.with_name(f"{path.name}.tmp")
    write_file(temporary, content)
    sync_files([temporary])
    # Windows refuses for the moment that a reader, such as the preview, has the file open.
    for _ in range(_REPLACE_ATTEMPTS):
        with suppress(PermissionError):
            temporary.replace(path)
            break
    else:
        temporary.replace(path)
    sync_folders([path.parent])


def _sync(paths: Iterable[Path], flags: int) -> None:
    for path in paths:
        descriptor = os.open(path, flags)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
