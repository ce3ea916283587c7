"""The whole instrument, with its real drivers, on the bench's virtual clock."""

import itertools

from ringscan_acquisition.control.data_folder import DataFolder
from ringscan_acquisition.messages import Prepare, Reply, Request, RigCommand, ScanCommand
from ringscan_acquisition.phases import Phase
from ringscan_acquisition.plans import PLAN
from ringscan_acquisition.rig_file import parse_rig
from ringscan_acquisition.sequencer import Sequencer
from ringscan_acquisition.wiring import make_drivers
from ringscan_simulators.settings import BenchSettings
from ringscan_simulators.virtual import VirtualBench, VirtualRuntime

PHASES = list(Phase)
SHORT = {"duration_s": 1.5, "z_end_mm": 6}


def plan(kind="volume", **fields):
    return PLAN.validate_python({"kind": kind, "subject": "P001", "side": "left", **fields})


class VirtualRig:
    def __init__(self, folder, seed=0, *, edit_rig=None, make_folder=DataFolder, **settings):
        tiny = {"channels_per_unit": 2, "samples": 16, "stamp_blocks": True}
        self.runtime = VirtualRuntime(seed)
        self.cables = VirtualBench(self.runtime, BenchSettings.small(seed=seed, **tiny | settings))
        self.bench = self.cables.bench
        document = self.cables.rig_document()
        if edit_rig:
            edit_rig(document)
        self.rig = parse_rig(document)
        self.state_dir, self.data_dir = folder / "state", folder / "data"
        self.state_dir.mkdir(parents=True)
        self.data_dir.mkdir()
        self.folder = make_folder(self.data_dir)
        self.phases = []
        self._ids = itertools.count(1)
        self._replies = {}
        self._news = self.runtime.mailbox()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.runtime.close()

    @property
    def status(self):
        return self.snapshot.rig

    @property
    def scan(self):
        return self.snapshot.scan

    @property
    def now_s(self):
        return self.runtime.now_s()

    def boot(self, crash=None):
        def run():
            self.sequencer.run(crash)
            self.exited = True
            self._news.put(True)

        self.snapshot, self.exited = None, False
        drivers = make_drivers(self.rig, self.cables.open_link, self.runtime)
        self.sequencer = Sequencer(
            self.rig, drivers, self.runtime, self.state_dir, self.folder, self._hear
        )
        with self.runtime.group("instrument"):
            self.runtime.spawn("sequencer", run)
        self.until(lambda: self.snapshot and not self.status.starting)
        return self

    def kill(self):
        self.runtime.kill("instrument")
        self.cables.drop_connections()

    def sleep(self, duration_s):
        self.runtime.sleep(duration_s)

    def until(self, condition, timeout_s=120):
        deadline_s = self.now_s + timeout_s
        while not condition():
            assert self.now_s < deadline_s, f"Timed out at {self.snapshot}"
            self._news.get(0.1)

    def until_phase(self, phase, timeout_s=120):
        """Or a later one."""
        self.until(lambda: PHASES.index(self.scan.phase) >= PHASES.index(phase), timeout_s)
        return self.scan

    def until_pulses(self, count):
        while len(self.bench.pulses) < count:
            assert self.scan.phase is not Phase.DONE, self.scan.reason
            self.sleep(0.005)

    def post(self, command):
        request = Request(id=next(self._ids), command=command)
        self.sequencer.submit(request)
        return request.id

    def ask(self, command):
        """Gives the refusal, or None."""
        request_id = self.post(command)
        self.until(lambda: request_id in self._replies)
        return self._replies.pop(request_id)

    def order(self, action):
        if action in ("start", "abort"):
            return self.ask(ScanCommand(action=action, scan_id=self.scan.id, operator="ada"))
        return self.ask(RigCommand(action=action, operator="ada"))

    def prepare(self, kind="volume", **fields):
        return self.ask(Prepare(plan=plan(kind, **fields), operator="ada"))

    def begin(self, kind="volume", **fields):
        """Prepare, and start if that succeeds."""
        assert self.prepare(kind, **fields) is None
        if self.until_phase(Phase.READY).phase is Phase.READY:
            assert self.order("start") is None

    def take(self, kind="volume", **fields):
        self.begin(kind, **fields)
        return self.until_phase(Phase.DONE, 700)

    def go_to(self, phase, **fields):
        """A short scan, brought to the middle of that phase. `standby` has warm lamps."""
        if phase == "standby":
            assert self.order("warmup") is None
            return self.sleep(1)
        assert self.prepare(**SHORT | fields) is None
        if phase == "preparing":
            return self.sleep(0.9)
        assert self.until_phase(Phase.READY).phase is Phase.READY, self.scan.reason
        if phase == "ready":
            return self.sleep(0.3)
        before = len(self.bench.pulses)
        assert self.order("start") is None
        if phase == "countdown":
            return self.sleep(0.7)
        self.until_pulses(before + 10)
        return self.until_phase(Phase(phase))

    def _hear(self, message):
        if isinstance(message, Reply):
            self._replies[message.request_id] = message.refusal
        else:
            self.snapshot = message.snapshot
            if self.scan and self.phases[-1:] != [self.scan.phase]:
                self.phases.append(self.scan.phase)
        self._news.put(True)
