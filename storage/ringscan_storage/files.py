"""Private files and folders, and what makes them survive a power cut."""

import ctypes
import errno
import os
import sys
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

TEMPORARY = ".tmp"
# Without it, Windows deletes a last byte of 0x1A from a file that is opened for writing.
_BINARY = getattr(os, "O_BINARY", 0)
_HELD_OPEN = (5, 32)  # Windows: access denied, and a sharing violation.
_RENAME_WAITS_S = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 1, 2)
_SYNCS_AT_ONCE = 16
_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_KEEP_SIZE = 1  # FALLOC_FL_KEEP_SIZE, so that a file never shows bytes that were not written.
_START_WRITING = 2  # SYNC_FILE_RANGE_WRITE

_Opening = tuple[Path, int]
"""What to sync, and the flags with which to open it."""


def make_folder(path: Path) -> None:
    path.mkdir(mode=0o700, exist_ok=True)


def write_file(path: Path, *parts: bytes | memoryview, private: bool = True) -> None:
    mode = 0o600 if private else 0o666
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        _allocate(file.fileno(), sum(memoryview(part).nbytes for part in parts))
        file.writelines(parts)


def sync_files(paths: Iterable[Path]) -> None:
    _sync(_files_to_open(paths))


def sync_folders(paths: Iterable[Path]) -> None:
    _sync(_folders_to_open(paths))


def sync_under(root: Path, files: list[Path]) -> None:
    """Make the files durable, with every folder that leads to them from `root`."""
    folders = {root}
    for file in files:
        folder = file.parent
        while folder not in folders:
            folders.add(folder)
            folder = folder.parent
    _sync(_files_to_open(files) + _folders_to_open(folders))


def start_write_back(paths: Iterable[Path]) -> None:
    """Sets the drive to work, so that a later sync has less to wait for. Nothing is durable yet.

    It is only a hint: that sync reports a broken disk. It waits while the drive's queue is full.
    """
    if _LIBC:
        for path in paths:
            with path.open("rb", buffering=0) as file:
                whole = ctypes.c_int64(0)
                _LIBC.sync_file_range(file.fileno(), whole, whole, _START_WRITING)


def rename(source: Path, target: Path) -> None:
    """Renames a file or a folder. A file replaces the one at `target`.

    Windows refuses while a virus scanner or a reader has either open, so this waits up to 5 s.
    """
    for wait_s in _RENAME_WAITS_S:
        try:
            source.replace(target)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _HELD_OPEN:
                raise
            time.sleep(wait_s)
        else:
            return
    source.replace(target)


def replace_file(path: Path, content: bytes) -> None:
    """Durable on return. A crash leaves the old content or the new, never a part."""
    replace_files({path: content})


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """All are written before the first takes its place, so a full disk changes none of them.

    They then take their places in order, each durably before the next.
    """
    drafts = {path: path.with_name(path.name + TEMPORARY) for path in contents}
    try:
        for path, draft in drafts.items():
            write_file(draft, contents[path])
        sync_files(drafts.values())
        for path, draft in drafts.items():
            rename(draft, path)
            sync_folders([path.parent])
    except OSError:
        for draft in drafts.values():
            with suppress(OSError):  # The first error is the one to tell.
                draft.unlink()
        raise


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def _allocate(descriptor: int, size_bytes: int) -> None:
    """Otherwise ext4 books each block as it is written, which costs four times the copy itself.

    It is only a hint: the write that follows reports a full or broken disk. `os.posix_fallocate`
    will not do, since it writes to every block on a file system that cannot allocate.
    """
    if _LIBC:
        _LIBC.fallocate(descriptor, _KEEP_SIZE, ctypes.c_long(0), ctypes.c_long(size_bytes))


def _files_to_open(paths: Iterable[Path]) -> list[_Opening]:
    """Windows flushes only what is open for writing."""
    return [(path, os.O_RDWR | _BINARY) for path in paths]


def _folders_to_open(paths: Iterable[Path]) -> list[_Opening]:
    """Windows cannot open a folder; NTFS logs a file's name with the file."""
    return [] if os.name == "nt" else [(path, os.O_RDONLY) for path in paths]


def _sync(openings: list[_Opening]) -> None:
    """Syncs that wait together share the drive's flushes, and one wait behind other programs."""
    threads = min(len(openings), _SYNCS_AT_ONCE)
    if threads < 2:
        _sync_in_turn(openings)
        return
    with ThreadPoolExecutor(threads, "sync") as pool:
        list(pool.map(_sync_in_turn, [openings[first::threads] for first in range(threads)]))


def _sync_in_turn(openings: list[_Opening]) -> None:
    for path, flags in openings:
        descriptor = os.open(path, flags)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
