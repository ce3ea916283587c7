"""A link that follows a script of (request, reply), and fails on any other request."""

from collections import deque
from contextlib import contextmanager


class Transcript:
    def __init__(self, runtime):
        self._runtime = runtime
        self._script = deque()
        self._arrivals = runtime.mailbox()
        self._free_s = 0.0
        self.sent_s = []

    def open(self, port):
        self.port = port
        return self

    @contextmanager
    def expect(self, *script):
        """A line may end in a delay, in s. Replies keep their order."""
        self._script.extend(script)
        yield
        assert not self._script, f"Never sent: {list(self._script)}"

    def arrive(self, data, delay_s=0.001):
        self._free_s = max(self._free_s, self._runtime.now_s() + delay_s)
        self._runtime.call_at(self._free_s, lambda: self._arrivals.put(data))

    def write(self, data):
        assert self._script, f"Not expected: {data!r}"
        request, reply, *delay_s = self._script.popleft()
        assert data == request
        self.sent_s.append(self._runtime.now_s())
        if reply:
            self.arrive(reply, *delay_s)

    def read(self, timeout_s):
        return self._arrivals.get(timeout_s) or b""

    def close(self):
        pass
