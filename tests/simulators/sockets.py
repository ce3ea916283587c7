"""The real-time bench, reached as an outsider would: through its rig file."""

import json
import re
import socket
import time
import tomllib
from contextlib import closing
from http.client import HTTPConnection

from tests.simulators.desk import addresses


def wait_for(condition, timeout_s=30):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "The condition never came true."
        time.sleep(0.01)


class SocketBench:
    def __init__(self, rig_path):
        rig = tomllib.loads(rig_path.read_text(encoding="utf-8"))
        self.ports = {
            name: int(re.search(r"127\.0\.0\.1:+(\d+)", address)[1])
            for name, address in addresses(rig).items()
        }
        self.control_port = int(rig["bench_url"].rpartition(":")[2])

    def connect(self, device):
        return socket.create_connection(("127.0.0.1", self.ports[device]), timeout=20)

    def request(self, method, path, body=None, headers=None):
        """The status and the JSON document."""
        body = json.dumps(body) if isinstance(body, dict) else body
        with closing(HTTPConnection("127.0.0.1", self.control_port, timeout=20)) as http:
            http.request(method, path, body, headers or {})
            response = http.getresponse()
            return response.status, json.load(response)

    def state(self):
        return self.request("GET", "/bench")[1]
