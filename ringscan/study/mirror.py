"""Makes one folder an exact, durable and verified copy of a scan."""

import filecmp
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from ringscan.study.holdings import COPYING, FoundScan, StudyError
from ringscan_storage.files import sync_files, sync_folders, sync_under
from ringscan_storage.layout import ANNOTATIONS, COLUMN_CHECKSUMS, METADATA
from ringscan_storage.verify import verify_scan

Progress = Callable[[float], None]

_CLOCK_STEP_S = 2  # FAT keeps times no finer.


def mirror(scan: FoundScan, target: Path, progress: Progress) -> None:
    """An earlier copy is brought up to date, and only ever from an intact original."""
    files = _files(scan.path)
    _require_intact(scan.path, "It is damaged", lambda share: progress(share / 4))
    if target.exists():
        _require_earlier_copy(scan, target, files)
        _fill(scan.path, target, files, progress)
        return
    draft = target.with_name(target.name + COPYING)
    if draft.exists():
        shutil.rmtree(draft)
    draft.mkdir(mode=0o700, parents=True)
    try:
        _fill(scan.path, draft, files, progress)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)  # The next run clears what is left.
    sync_folders([target.parent])


def _files(scan: Path) -> dict[Path, tuple[int, int]]:
    """Each file's size and time of change, by its path in the scan."""
    paths = sorted(scan.rglob("*"))
    if link := next((path for path in paths if path.is_symlink()), None):
        raise StudyError(f"{link} is a link. Replace it with the file itself.")
    found = {path.relative_to(scan): path.stat() for path in paths if path.is_file()}
    return {name: (status.st_size, status.st_mtime_ns) for name, status in found.items()}


def _fill(scan: Path, copy: Path, files: dict[Path, tuple[int, int]], progress: Progress) -> None:
    for n, name in enumerate(files):
        if not _same(scan / name, copy / name):
            _copy(scan / name, copy / name)
        progress((1 + n / len(files)) / 4)
    sync_under(copy, [copy / name for name in files])
    for n, name in enumerate(files):
        if not _same(scan / name, copy / name):
            raise StudyError(f"The copy of {name} differs from the original. Check that disk.")
        progress((2 + n / len(files)) / 4)
    _require_intact(copy, "The copy is damaged", lambda share: progress((3 + share) / 4))
    if _files(scan) != files:
        raise StudyError("It changed while it was being copied. Run this again.")


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = target.with_name(target.name + COPYING)
    try:
        shutil.copyfile(source, draft)
        sync_files([draft])
        status = source.stat()
        os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _same(original: Path, copy: Path) -> bool:
    filecmp.clear_cache()  # It would trust an earlier answer if size and time were unchanged.
    return copy.is_file() and filecmp.cmp(original, copy, shallow=False)


def _require_intact(scan: Path, what: str, progress: Progress) -> None:
    if problems := verify_scan(scan, lambda n, total: progress(n / total)).problems:
        raise StudyError(f"{what}: {problems[0].message}")


def _require_earlier_copy(scan: FoundScan, target: Path, files: Iterable[Path]) -> None:
    if target.samefile(scan.path):
        raise StudyError(f"{target} is the scan itself, reached by a link.")
    there = FoundScan.at(target)
    if there.problem or any(
        there.attributes.get(name) != scan.attributes.get(name) for name in ("id", COLUMN_CHECKSUMS)
    ):
        raise StudyError(f"{target} exists, and is not a copy of this scan.")
    for name in files:
        editable = name == Path(METADATA) or name.parts[0] == ANNOTATIONS
        if editable and (target / name).is_file() and not _same(scan.path / name, target / name):
            newer_s = (target / name).stat().st_mtime - (scan.path / name).stat().st_mtime
            if newer_s > _CLOCK_STEP_S:
                raise StudyError(f"{target / name} is newer than the original, so it is kept.")
