"""The Python client. docs/api.md shows it at work."""

import datetime
import json
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from pydantic import BaseModel

from ringscan.connection import ApiError, ClientError, Connection, Unreachable
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.plans import Plan
from ringscan_acquisition.status import RigStatus, ScanStatus, Snapshot
from ringscan_api.documents import Action, AuditEntry, NewToken, Page, Role, TokenInfo
from ringscan_api.limits import DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE

if TYPE_CHECKING:
    from ringscan_acquisition.plan_check import PlanEstimate

__all__ = ["ApiError", "Client", "ClientError", "Unreachable"]

PlanLike = Plan | Mapping[str, Any]
ScanRef = ScanStatus | str
"""A scan, or its id."""

_POLL_S = 0.05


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

    def prepare(self, plan: PlanLike) -> ScanStatus:
        """Begin preparing, and return at once. Follow with `wait(scan, "ready")` and `start`."""
        return ScanStatus.model_validate(self._request("POST", "/scans", _encode(plan)))

    def start(self, scan: ScanRef) -> ScanStatus:
        return ScanStatus.model_validate(self._request("POST", f"{_path(scan)}/start"))

    def abort(self, scan: ScanRef) -> ScanStatus:
        return ScanStatus.model_validate(self._request("POST", f"{_path(scan)}/abort"))

    def scan(self, scan: ScanRef) -> ScanStatus:
        return ScanStatus.model_validate(self._request("GET", _path(scan)))

    def watch(self, scan: ScanRef) -> Iterator[ScanStatus]:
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
    ) -> ScanStatus:
        """Return once the scan is at `phase` or past it, as it is if it ended early."""
        phases = list(Phase)
        reached = phases[phases.index(Phase(phase)) :]
        began_s = time.monotonic()
        for latest in self.watch(scan):
            if latest.phase in reached:
                break
            if timeout_s is not None and time.monotonic() - began_s > timeout_s:
                raise TimeoutError(f"Scan {latest.id} is {latest.phase} after {timeout_s:g} s.")
        return latest

    def run(self, plan: PlanLike) -> ScanStatus:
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

    def scan_page(
        self,
        *,
        subject: str | None = None,
        visit: str | None = None,
        date: datetime.date | str | None = None,
        limit: int = DEFAULT_PAGE_SIZE,
        cursor: str | None = None,
    ) -> Page[ScanStatus]:
        query = {"subject": subject, "visit": visit, "date": date, "limit": limit, "cursor": cursor}
        return Page[ScanStatus].model_validate(self._request("GET", "/scans", query=query))

    def scans(
        self,
        *,
        subject: str | None = None,
        visit: str | None = None,
        date: datetime.date | str | None = None,
    ) -> Iterator[ScanStatus]:
        """Every scan that matches, newest first. Pages are fetched as they are needed."""
        query = {"subject": subject, "visit": visit, "date": date}
        return map(ScanStatus.model_validate, self._items("/scans", query))

    def audit(
        self, *, action: Action | None = None, actor: str | None = None, scan_id: str | None = None
    ) -> Iterator[AuditEntry]:
        """The audit log, newest first."""
        query = {"action": action, "actor": actor, "scan_id": scan_id}
        return map(AuditEntry.model_validate, self._items("/audit", query))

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

    def _items(self, path: str, query: Mapping[str, Any]) -> Iterator[Any]:
        cursor = None
        while True:
            paging = {"limit": MAX_PAGE_SIZE, "cursor": cursor}
            page = self._request("GET", path, query={**query, **paging})
            yield from page["items"]
            if (cursor := page["next"]) is None:
                return


def _encode(plan: PlanLike) -> str:
    return plan.model_dump_json() if isinstance(plan, BaseModel) else json.dumps(dict(plan))


def _path(scan: ScanRef) -> str:
    return f"/scans/{_segment(scan if isinstance(scan, str) else scan.id)}"


def _segment(text: str) -> str:
    """Keeps an id or a name one part of the path, even if it is `..` or empty."""
    return quote(text or " ", safe="").replace(".", "%2E")
