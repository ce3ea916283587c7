import socket
from contextlib import ExitStack, closing
from itertools import islice, pairwise
from urllib.parse import urlsplit

import pytest

from ringscan_api.limits import MAX_LISTENERS
from tests.api.processes import until
from tests.api.support import SHORT, problem

pytestmark = pytest.mark.realtime


def listen(service):
    """A listener that has read the status line, and reads no more until the test does."""
    address = urlsplit(service.url)
    peer = socket.socket()
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    peer.settimeout(30)
    peer.connect((address.hostname, address.port))
    peer.sendall(
        f"GET /api/v1/events HTTP/1.1\r\nHost: {address.netloc}\r\nConnection: close\r\n"
        f"Authorization: Bearer {service.token}\r\n\r\n".encode()
    )
    assert peer.recv(12) == b"HTTP/1.1 200"
    return peer


def has_room(http):
    with http.stream("GET", "/events") as stream:
        return stream.status_code == 200


def test_whole_snapshots_keep_coming_while_nothing_changes(service, viewer):
    with viewer.stream("GET", "/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
    with closing(service.client.events()) as events:
        snapshots = list(islice(events, 4))
    assert all(later.seq == earlier.seq + 1 for earlier, later in pairwise(snapshots))
    assert {(one.rig.state, len(one.rig.devices)) for one in snapshots} == {("standby", 12)}


def test_no_phase_is_skipped_however_short(service):
    phases = []
    with closing(service.client.events()) as events:
        next(events)
        scan = service.client.abort(service.client.prepare(SHORT))
        for snapshot in events:
            if snapshot.scan and snapshot.scan.id == scan.id:
                phases.append(snapshot.scan.phase)
                assert snapshot.rig.state == ("standby" if phases[-1] == "done" else "busy")
                if phases[-1] == "done":
                    break
    assert list(dict.fromkeys(phases)) == ["preparing", "saving", "done"]


def test_listeners_are_limited_and_a_stop_still_works(service, viewer):
    with ExitStack() as listeners:
        for _ in range(MAX_LISTENERS):
            listeners.enter_context(listen(service))
        problem(viewer.get("/events"), 429, "too-many-listeners")
        assert viewer.post("/rig/stop").json()["state"] == "fault"
    until(lambda: has_room(viewer))


def test_a_listener_that_stops_reading_is_dropped_and_holds_nobody_up(service, operator):
    with listen(service) as stalled, closing(service.client.events()) as events:
        heard = [next(events).seq]
        # Several times what the buffers on the way can hold. An idle reset is one event.
        for _ in range(1_000_000 // len(operator.get("/snapshot").content)):
            operator.post("/rig/reset")
            newest = service.client.snapshot().seq
            while heard[-1] < newest:
                heard.append(next(events).seq)
        received = stalled.makefile("rb").read()  # It returns only because the stream has ended.
    assert heard == list(range(heard[0], newest + 1))
    assert 0 < received.count(b"data: ") < len(heard)
