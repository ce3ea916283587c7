"""`Client.alignment`: what an engineer's token may do while the bed is empty."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ringscan.connection import Connection, Unreachable
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.status import RigStatus
from ringscan_api.alignment_documents import Traces
from ringscan_api.documents import Scan

if TYPE_CHECKING:
    from ringscan.client import Client


class Alignment:
    """`bed_empty=True` is your declaration that nobody is on the bed. The audit log keeps it."""

    def __init__(self, client: "Client", connection: Connection) -> None:
        self._client, self._connection = client, connection

    def home(self, *, bed_empty: bool) -> RigStatus:
        return RigStatus.model_validate(self._post("/home", bed_empty=bed_empty))

    def jog(self, z_mm: float, *, bed_empty: bool) -> RigStatus:
        return RigStatus.model_validate(self._post("/jog", z_mm=z_mm, bed_empty=bed_empty))

    def lamps(self, *, bed_empty: bool) -> RigStatus:
        """Lamps only. `Client.shutdown` turns them off."""
        return RigStatus.model_validate(self._post("/lamps", bed_empty=bed_empty))

    def prepare(self, z_mm: float, *, bed_empty: bool, **settings: object) -> Scan:
        """`settings` are `wavelengths_nm`, `duration_s` and `gain_db`."""
        return Scan.model_validate(
            self._post("/bursts", z_mm=z_mm, bed_empty=bed_empty, **settings)
        )

    def start(self, burst: Scan, *, bed_empty: bool) -> Scan:
        return Scan.model_validate(self._post(f"/bursts/{burst.id}/start", bed_empty=bed_empty))

    def burst(self, z_mm: float, *, bed_empty: bool, **settings: object) -> Scan:
        """Prepare, fire and wait. An exception on the way, such as Ctrl-C, aborts it."""
        burst = self.prepare(z_mm, bed_empty=bed_empty, **settings)
        try:
            if self._client.wait(burst, Phase.READY).phase is Phase.READY:
                self.start(burst, bed_empty=bed_empty)
            return self._client.wait(burst)
        except BaseException:
            with suppress(Unreachable):  # A rig that has lost its service goes dark by itself.
                self._client.abort(burst)
            raise

    def traces(self, burst: Scan, elements: Sequence[int] = ()) -> Traces | None:
        """Of the newest frame, during the burst or after it. None until there is one."""
        path, query = f"/alignment/bursts/{burst.id}/traces", {"element": list(elements)}
        answer = self._connection.request("GET", path, query=query)
        return None if answer is None else Traces.model_validate(answer)

    def _post(self, path: str, **fields: object) -> object:
        return self._connection.request("POST", f"/alignment{path}", json.dumps(fields))
