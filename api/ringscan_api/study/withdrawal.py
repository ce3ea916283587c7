"""Finds everything that is a subject's, erases what lies here, and names what lies elsewhere."""

import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ringscan_api.study.archives import reachable
from ringscan_api.study.derived import Derived, derived
from ringscan_api.study.errors import StudyError
from ringscan_api.study.folder import Study
from ringscan_api.study.holdings import SET_ASIDE, FoundScan, erase, survey
from ringscan_api.study.owners import Owners
from ringscan_api.study.pseudonyms import likeness
from ringscan_api.study.reconcile import mark_withdrawn
from ringscan_api.study.settings import Standing
from ringscan_api.study.syncing import learn_from, tell_archives
from ringscan_api.study.turns import Progress
from ringscan_imaging.pacs.outbox import Outbox
from ringscan_storage.files import is_disk_full
from ringscan_storage.history import History
from ringscan_storage.priors import PRIORS
from ringscan_storage.register import ScanRecord
from ringscan_storage.remarks import Export


class Elsewhere(BaseModel):
    kind: str
    """`archive`, or the format of an export."""
    path: str
    scan_id: str
    subject: str | None
    """As an export is labelled. Its scan may have been corrected since."""
    time_utc: AwareDatetime
    user: str | None


class Withdrawal(BaseModel):
    """What a withdrawal erases, which is `scans` and `results`, and what it has to leave."""

    model_config = ConfigDict(defer_build=True)  # Slow, and `archive` imports this too.

    subject: str
    scan_ids: list[str]
    """Also of scans that have no folder here."""
    scans: list[Path]
    results: list[Path]
    archives: list[Elsewhere]
    """Those that are not among `scans`, and so stay."""
    exports: list[Elsewhere]
    results_elsewhere: list[Path]
    """In folders that were not named."""
    shared_results: list[Path]
    """These hold other subjects too, or do not say which files are theirs, so they stay."""
    unreadable: list[Path]
    """Nobody can tell whose these are, so they stay."""
    other_studies: list[Path]
    similar_subjects: list[str]
    kept: list[Path] = []
    """Files that somebody put beside her results."""
    archives_not_told: list[str] = []
    """They learn of the withdrawal at their next backup."""
    remains: list[Path] = Field(exclude=True)
    doomed: list[Derived] = Field(exclude=True)
    histories: list[History] = Field(exclude=True)


def plan_withdrawal(
    study: Study, subject: str, also: Sequence[Path], progress: Progress
) -> Withdrawal:
    """Erases nothing."""
    for archive in reachable(study):
        learn_from(study, archive, progress)
    holdings = survey([study.data_dir, *(folder.resolve() for folder in also)], study.data_dir)
    owners = Owners(study, holdings.scans)
    hers = {scan_id for scan_id, owner in owners.by_scan.items() if owner == subject}
    scans = [scan for scan in holdings.scans if owners.id_of(scan) in hers]
    if running := next((scan for scan in scans if scan.unfinished), None):
        raise StudyError(
            f"{running.path} is unfinished, and may still be written to. Start the service, which "
            "recovers it, then end the service and run this again. Nothing was erased."
        )
    results = [(one, owners.of_result(one)) for one in derived(holdings.results)]
    doomed = [one for one, whose in results if _goes_with(subject, one, whose, study.data_dir)]
    # A table may spell her pseudonym in its own way. Such a result is named, and never erased.
    spellings = {one for _, whose in results for one in whose if one and _alike(one, subject)}
    spellings = spellings.difference(owners.by_scan.values()) | {subject}
    found = {path.resolve() for path in (*(s.path for s in scans), *(r.path for r, _ in results))}
    records = [record for record in owners.records if record.history.scan_id in hers]
    noted = {Path(place) for record in records for place in record.results}
    return Withdrawal(
        subject=subject,
        scan_ids=sorted(hers),
        scans=[scan.path for scan in scans],
        results=list(dict.fromkeys(one.path for one in doomed)),
        archives=[one for one in _archived(records) if Path(one.path) not in found],
        # One that bears her pseudonym by a mistake, since corrected, is named too.
        exports=[
            one
            for one in _exported(owners.histories.values())
            if one.scan_id in hers or one.subject == subject
        ],
        results_elsewhere=sorted(path for path in noted - found if path.exists()),
        shared_results=[r.path for r, whose in results if spellings & whose and r not in doomed],
        unreadable=[
            *(scan.path for scan in holdings.scans if owners.is_unknown(scan)),
            *(one.path for one, _ in results if not one.sources),
        ],
        other_studies=[
            *holdings.others,
            *(s.path for s in holdings.scans if _namesake(s, subject, hers)),
        ],
        similar_subjects=sorted(
            {o for o in owners.by_scan.values() if o and _alike(o, subject)} - {subject}
        ),
        remains=holdings.remains,
        doomed=doomed,
        histories=[history for key, history in owners.histories.items() if key in hers],
    )


def is_unknown(study: Study, plan: Withdrawal) -> bool:
    named = plan.subject in {standing.subject for standing in study.settings().standings}
    return not (named or plan.scan_ids or plan.results or plan.exports or plan.shared_results)


def carry_out(study: Study, plan: Withdrawal, progress: Progress) -> Withdrawal:
    """Can be run again if it is cut short."""
    _require_writable(study, {path.resolve().parent for path in (*plan.scans, *plan.results)})
    for history in plan.histories:
        study.keep(history)
    standing = Standing(
        time_utc=datetime.now(UTC),
        author=study.actor,
        subject=plan.subject,
        state="withdrawn",
        scan_ids=tuple(plan.scan_ids),
    )
    study.change_settings(lambda settings: settings.plus(standing))
    mark_withdrawn(study, standing)
    for scan_id in plan.scan_ids:
        study.follow(scan_id)
    study.database.commit()

    Outbox(study.data_dir).forget([*plan.scan_ids, *(path.name for path in plan.scans)])
    kept = _erase(study, plan, progress)
    told = {archive.id for archive in tell_archives(study, progress)}
    not_told = [known.path for known in study.settings().archives if known.id not in told]
    return plan.model_copy(update={"kept": kept, "archives_not_told": not_told})


def _erase(study: Study, plan: Withdrawal, progress: Progress) -> list[Path]:
    erased: list[Path] = []
    kept: list[Path] = []
    real = {str(path.resolve()) for path in plan.scans}
    try:
        for n, result in enumerate(plan.doomed):
            progress(n / len(plan.doomed), "Erasing results")
            kept += result.erase()
            erased.append(result.path)
        for n, folder in enumerate(folders := [*plan.scans, *plan.remains]):
            progress(n / len(folders), "Erasing scans")
            if folder.exists():  # Or it lay inside a folder that has gone.
                erase(folder)
                erased.append(folder)
            study.clear_finding(folder)
        with suppress(OSError):
            (study.data_dir / SET_ASIDE).rmdir()  # Only if it is empty.
    finally:
        left = plan.model_dump(mode="json", include={"archives", "exports"})
        study.log("erased", subject=plan.subject, paths=erased, **left)

    def without_erased(record: ScanRecord) -> ScanRecord:
        copies = tuple(copy for copy in record.copies if copy.path not in real)
        return record.model_copy(update={"copies": copies})

    for scan_id in plan.scan_ids:
        if record := study.register.read(scan_id):
            study.keep(record.history, without_erased)
    return [path for path in kept if path.exists()]


def _goes_with(subject: str, result: Derived, whose: set[str | None], data_dir: Path) -> bool:
    """An attached image is only a copy of the clinic's, so it goes if it may be hers at all."""
    is_attached = result.path.parent == data_dir / PRIORS
    return result.files is not None and (subject in whose if is_attached else whose == {subject})


def _require_writable(study: Study, folders: Iterable[Path]) -> None:
    for folder in sorted(folders):
        try:
            with tempfile.TemporaryFile(dir=folder):
                pass
        except OSError as error:
            if not is_disk_full(error):
                cause = f"Nothing in {folder} can be erased: {error.strerror}."
                study.log("refused", request="withdraw", cause=cause)
                remedy = "Make it writable, or leave it out for now. Nothing was erased."
                raise StudyError(cause, remedy) from error


def _alike(one: str, other: str) -> bool:
    return likeness(one) == likeness(other)


def _namesake(scan: FoundScan, subject: str, hers: set[str]) -> bool:
    return scan.id not in hers and scan.subject == subject


def _archived(records: Iterable[ScanRecord]) -> list[Elsewhere]:
    return [
        Elsewhere(
            kind="archive",
            path=copy.path,
            scan_id=record.history.scan_id,
            subject=record.history.identity.subject,
            time_utc=copy.verified_utc,
            user=copy.author,
        )
        for record in records
        for copy in record.copies
    ]


def _exported(histories: Iterable[History]) -> list[Elsewhere]:
    exports = [
        Elsewhere(
            kind=export.format,
            path=export.path,
            scan_id=history.scan_id,
            subject=export.subject,
            time_utc=export.time_utc,
            user=export.author,
        )
        for history in histories
        for export in history.of(Export)
    ]
    return sorted(exports, key=lambda export: export.time_utc)
