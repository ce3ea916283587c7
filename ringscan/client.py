"""The Python client. docs/reference/api.md shows it at work."""

import datetime
import json
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, Self
from urllib.parse import quote

from pydantic import BaseModel

from ringscan.alignment import Alignment
from ringscan.connection import ApiError, ClientError, Connection, Unreachable
from ringscan.study.client import StudyClient
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.plans import Plan, Side
from ringscan_acquisition.status import RigStatus
from ringscan_api.console_documents import BenchFault, Cue, Setup, Subject
from ringscan_api.documents import (
    Action,
    AuditEntry,
    NewToken,
    Page,
    Role,
    Scan,
    Snapshot,
    TokenInfo,
)
from ringscan_api.limits import DEFAULT_PAGE_SIZE
from ringscan_api.results.messages import LivePicture
from ringscan_api.review_documents import Review
from ringscan_storage.remarks import Correction, Note

if TYPE_CHECKING:
    from ringscan_acquisition.plan_check import PlanEstimate

__all__ = ["ApiError", "Client", "ClientError", "Unreachable"]

PlanLike = Plan | Mapping[str, Any]
ScanRef = Scan | str
"""A scan, or its id."""

_POLL_S = 0.05
_FAR_FROM_DONE_S, _RESPITE_S = 0.7, 0.15
"""Amid a phase of known length, `wait` asks less often, and leaves the processor to the scan."""
_PREVIEW_LABELS = ("time-s", "z-mm", "wavelength-nm")


class Client:
    """Talks to a running service. Threads may share one.

    Without arguments it uses RINGSCAN_URL and RINGSCAN_TOKEN, or else the service that this user
    runs on this machine. A refusal raises ApiError, and silence raises Unreachable.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, tls: ssl.SSLContext | None = None
    ) -> None:
        self._connection = Connection(url, token, tls)
        self._request = self._connection.request
        self.url = self._connection.url
        self.alignment = Alignment(self, self._connection)
        self.study = StudyClient(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def rig(self) -> RigStatus:
        return RigStatus.model_validate(self._request("GET", "/rig"))

    def stop(self) -> RigStatus:
        """Stop everything, and latch a fault that `reset` clears."""
        return RigStatus.model_validate(self._request("POST", "/rig/stop"))

    def reset(self) -> RigStatus:
        return RigStatus.model_validate(self._request("POST", "/rig/reset"))

    def warmup(self) -> RigStatus:
        return RigStatus.model_validate(self._request("POST", "/rig/warmup"))

    def shutdown(self) -> RigStatus:
        """Turn the lamps off. The service keeps running."""
        return RigStatus.model_validate(self._request("POST", "/rig/shutdown"))

    def snapshot(self) -> Snapshot:
        """The rig, and the scan that is running or else the last one."""
        return Snapshot.model_validate(self._request("GET", "/snapshot"))

    def events(self) -> Iterator[Snapshot]:
        """A whole snapshot at once, and then at least every 0.5 s, until you stop reading."""
        for data in self._connection.stream("/events"):
            yield Snapshot.model_validate_json(data)

    def check(self, plan: PlanLike) -> "PlanEstimate":
        """A dry run. For a plan over the limit, the answer's `refusal` says what would pass."""
        from ringscan_acquisition.plan_check import PlanEstimate  # It loads NumPy.

        return PlanEstimate.model_validate(self._request("POST", "/plans/check", _encode(plan)))

    def prepare(self, plan: PlanLike) -> Scan:
        """Begin preparing, and return at once. Follow with `wait(scan, "ready")` and `start`."""
        return Scan.model_validate(self._request("POST", "/scans", _encode(plan)))

    def start(self, scan: ScanRef) -> Scan:
        return Scan.model_validate(self._request("POST", f"{_path(scan)}/start"))

    def abort(self, scan: ScanRef) -> Scan:
        return Scan.model_validate(self._request("POST", f"{_path(scan)}/abort"))

    def scan(self, scan: ScanRef) -> Scan:
        return Scan.model_validate(self._request("GET", _path(scan)))

    def watch(self, scan: ScanRef) -> Iterator[Scan]:
        """The scan, again and again, up to and including when it is done."""
        # Polled, so that a running scan does not depend on a free place among the listeners.
        while True:
            latest = self.scan(scan)
            yield latest
            if latest.phase is Phase.DONE:
                return
            time.sleep(_POLL_S)

    def wait(
        self, scan: ScanRef, phase: Phase | str = Phase.DONE, *, timeout_s: float | None = None
    ) -> Scan:
        """Return once the scan is at `phase` or past it, as it is if it ended early."""
        phases = list(Phase)
        reached = phases[phases.index(Phase(phase)) :]
        began_s = time.monotonic()
        for latest in self.watch(scan):
            if latest.phase in reached:
                break
            if timeout_s is not None and time.monotonic() - began_s > timeout_s:
                raise TimeoutError(f"Scan {latest.id} is {latest.phase} after {timeout_s:g} s.")
            if (latest.countdown_left_s or latest.acquiring_left_s or 0) > _FAR_FROM_DONE_S:
                time.sleep(_RESPITE_S)
        return latest

    def run(self, plan: PlanLike) -> Scan:
        """Prepare, start as soon as it is ready, and wait. Look at the result's `outcome`.

        An exception on the way, such as KeyboardInterrupt, aborts the scan.
        """
        scan = self.prepare(plan)
        try:
            if self.wait(scan, Phase.READY).phase is Phase.READY:
                self.start(scan)
            return self.wait(scan)
        except BaseException:
            with suppress(Unreachable):  # A rig that has lost its service goes dark by itself.
                self.abort(scan)
            raise

    def previews(self, scan: ScanRef) -> Iterator[LivePicture]:
        """The live cross-sections, as they come, until the scan is done."""
        after = None
        while True:
            answer = self._connection.send("GET", f"{_path(scan)}/preview", query={"after": after})
            if answer.content:
                after = int(answer.headers["ringscan-frame"])
                labels = (answer.headers[f"ringscan-{name}"] for name in _PREVIEW_LABELS)
                time_s, z_mm, wavelength_nm = map(float, labels)
                yield LivePicture(after, time_s, z_mm, wavelength_nm, answer.content)
            elif self.scan(scan).phase is Phase.DONE:
                return

    def watch_jobs(self, scan: ScanRef, *, reconstruction: bool = True) -> Iterator[Scan]:
        """The scan, again and again, until it is done and its jobs have ended."""
        while True:
            latest = self.scan(scan)
            yield latest
            pending = latest.quick_look.pending or (
                reconstruction and latest.reconstruction.pending
            )
            if latest.phase is Phase.DONE and not pending:
                return
            time.sleep(_POLL_S)

    def wait_for_jobs(
        self, scan: ScanRef, *, reconstruction: bool = True, timeout_s: float | None = None
    ) -> Scan:
        """With `reconstruction=False`, only for the verdict. A job may end as `failed`."""
        began_s = time.monotonic()
        for latest in self.watch_jobs(scan, reconstruction=reconstruction):
            if timeout_s is not None and time.monotonic() - began_s > timeout_s:
                raise TimeoutError(f"The jobs of scan {latest.id} took over {timeout_s:g} s.")
        return latest

    def review(self, scan: ScanRef) -> Review:
        return Review.model_validate(self._request("GET", f"{_path(scan)}/review"))

    def picture(self, scan: ScanRef, name: str) -> bytes:
        """One of the review's `pictures`, as PNG or GIF."""
        return self._connection.send("GET", f"{_path(scan)}/pictures/{_segment(name)}").content

    def slice_picture(
        self,
        scan: ScanRef,
        *,
        t: int = 0,
        c: int = 0,
        z: int = 0,
        black: float = 0,
        white: float = 1,
        format: Literal["jpeg", "png"] = "jpeg",
    ) -> bytes:
        query = {"t": t, "c": c, "z": z, "black": black, "white": white, "format": format}
        return self._connection.send("GET", f"{_path(scan)}/slice", query=query).content

    def reconstruct(self, scan: ScanRef) -> Scan:
        """Queue it, and return at once. Follow with `wait_for_jobs`."""
        return Scan.model_validate(self._request("POST", f"{_path(scan)}/reconstruction"))

    def cancel_reconstruction(self, scan: ScanRef) -> Scan:
        return Scan.model_validate(self._request("DELETE", f"{_path(scan)}/reconstruction"))

    def add_note(self, scan: ScanRef, text: str) -> Note:
        body = json.dumps({"text": text})
        return Note.model_validate(self._request("POST", f"{_path(scan)}/notes", body))

    def correct(
        self,
        scan: ScanRef,
        *,
        reason: str,
        subject: str | None = None,
        side: Side | None = None,
        visit: str | None = None,
        position: str | None = None,
    ) -> Correction:
        """What is left out stays as it is."""
        labels = {"subject": subject, "side": side, "visit": visit, "position": position}
        body = json.dumps({**labels, "reason": reason})
        return Correction.model_validate(self._request("POST", f"{_path(scan)}/corrections", body))

    def setup(self) -> Setup:
        return Setup.model_validate(self._request("GET", "/rig/setup"))

    def subjects(self, search: str | None = None) -> Iterator[Subject]:
        """The most recently scanned first."""
        return map(Subject.model_validate, self._connection.items("/subjects", {"q": search}))

    def cues(self) -> Iterator[Cue]:
        """The breathing cue at once, and then at least every 0.5 s, until you stop reading."""
        for data in self._connection.stream("/cue/events"):
            yield Cue.model_validate_json(data)

    def bench_faults(self) -> list[BenchFault]:
        return Page[BenchFault].model_validate(self._request("GET", "/bench/faults")).items

    def inject_fault(
        self,
        name: str,
        *,
        device: str | None = None,
        value: float | None = None,
        after_pulses: int | None = None,
    ) -> None:
        fault = {"name": name, "device": device, "value": value, "after_pulses": after_pulses}
        self._request("POST", "/bench/faults", json.dumps(fault))

    def clear_faults(self) -> None:
        self._request("DELETE", "/bench/faults")

    def scan_page(
        self,
        *,
        subject: str | None = None,
        visit: str | None = None,
        date: datetime.date | str | None = None,
        search: str | None = None,
        limit: int = DEFAULT_PAGE_SIZE,
        cursor: str | None = None,
    ) -> Page[Scan]:
        query = {"subject": subject, "visit": visit, "date": date, "q": search}
        paging = {"limit": limit, "cursor": cursor}
        return Page[Scan].model_validate(self._request("GET", "/scans", query=query | paging))

    def scans(
        self,
        *,
        subject: str | None = None,
        visit: str | None = None,
        date: datetime.date | str | None = None,
        search: str | None = None,
    ) -> Iterator[Scan]:
        """Every scan that matches, newest first. Pages are fetched as they are needed."""
        query = {"subject": subject, "visit": visit, "date": date, "q": search}
        return map(Scan.model_validate, self._connection.items("/scans", query))

    def audit(
        self, *, action: Action | None = None, actor: str | None = None, scan_id: str | None = None
    ) -> Iterator[AuditEntry]:
        """The audit log, newest first."""
        query = {"action": action, "actor": actor, "scan_id": scan_id}
        return map(AuditEntry.model_validate, self._connection.items("/audit", query))

    def zarr_arguments(self, scan: ScanRef) -> dict[str, Any]:
        """For `xarray.open_zarr(**client.zarr_arguments(scan))`, which needs fsspec and aiohttp."""
        return {
            "store": f"{self.url}/api/v1{_path(scan)}/data",
            "storage_options": {"headers": dict(self._connection.headers)},
        }

    def add_token(self, name: str, role: Role) -> NewToken:
        body = json.dumps({"name": name, "role": role})
        return NewToken.model_validate(self._request("POST", "/tokens", body))

    def tokens(self) -> list[TokenInfo]:
        return Page[TokenInfo].model_validate(self._request("GET", "/tokens")).items

    def revoke_token(self, name: str) -> None:
        self._request("DELETE", f"/tokens/{_segment(name)}")


def _encode(plan: PlanLike) -> str:
    return plan.model_dump_json() if isinstance(plan, BaseModel) else json.dumps(dict(plan))


def _path(scan: ScanRef) -> str:
    return f"/scans/{_segment(scan if isinstance(scan, str) else scan.id)}"


def _segment(text: str) -> str:
    """Keeps an id or a name one part of the path, even if it is `..` or empty."""
    return quote(text or " ", safe="").replace(".", "%2E")
