"""The doctor, judged by what the bench received."""

import json
import re
import shutil
import sys
import tomllib
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from filelock import FileLock

from ringscan.cli import main
from ringscan.doctor import serial_ports
from ringscan.doctor.examine import PATIENCE_S, examine_devices
from ringscan.doctor.rig_checks import check_rig
from ringscan_acquisition.rig_file import load_rig, parse_rig, state_dir
from ringscan_api.claims import claim_rig
from ringscan_drivers.devices.lakeshore import LakeShore224Thermometer
from ringscan_drivers.priority import may_raise_priority
from ringscan_drivers.settings import DeviceSettings
from ringscan_simulators.faults import FAULTS
from ringscan_simulators.process import run_bench
from ringscan_simulators.settings import UNKNOWNS, BenchSettings
from tests.simulators.sockets import SocketBench
from tests.virtual_rig import VirtualRig

ROOT = Path(__file__).parents[2]
PACT_RIG = ROOT / "examples" / "pact-rig.toml"


@pytest.fixture
def rig(tmp_path):
    with VirtualRig(tmp_path) as rig:
        yield rig


def examine(rig):
    """Whatever it finds, it makes no flash, light, trigger or movement, and frees every port."""
    bench, z_mm = rig.bench, rig.bench.z_mm
    reports = examine_devices(rig.rig, rig.cables.open_link, rig.runtime)
    rig.sleep(1)
    assert [(head.flashes, head.q_switches) for head in bench.lasers] == [(0, 0)] * 2
    assert (bench.pulses, bench.triggers, bench.z_mm) == ([], [], z_mm)
    assert b"ens\r" not in [request for _, request in bench.received("shutter")]
    assert not any(device.host for device in bench.wired.values())
    return {report.name: report for report in reports}


def said(findings, *levels):
    chosen = [one for one in findings if one.level in (levels or ("problem", "warning"))]
    assert all(one.remedy for one in chosen if one.level != "note" and "needs" not in one.text)
    return " ".join(one.text for one in chosen)


def troubled(reports):
    return {name: said(one.findings) for name, one in reports.items() if said(one.findings)}


@pytest.mark.parametrize("settings", [{}, {name: one[-1] for name, one in UNKNOWNS.items()}])
def test_a_sound_rig_is_identified_and_can_scan_afterwards(tmp_path, settings):
    with VirtualRig(tmp_path, samples=400, **settings) as rig:
        reports = examine(rig)
        assert troubled(reports) == {}
        assert check_rig(rig.rig, rig.state_dir, rig.runtime.now_utc().date()) == []
        assert len(reports) == 12
        assert all(report.identity for report in reports.values())
        assert "SIM0755" in reports["meter_755"].identity
        assert rig.boot().take(duration_s=0.5, z_end_mm=2).outcome == "completed"


@pytest.mark.parametrize(
    ("fault", "device", "value", "text"),
    [
        ("interlock_open", "nd_yag", None, "open interlock (external interlock)"),
        ("interlock_open", "shutter", None, "open interlock"),
        ("coolant_flow_lost", "nd_yag", None, "coolant flow"),
        ("stage_driver_off", "stage", None, "(FH)"),
        ("water_hot", "thermometer", 41, "41.0 °C; the limit is 39"),
        ("water_hot", "thermometer", 21, "21.0 °C, and a patient needs 33 to 37"),
        ("water_sensor_broken", "thermometer", None, "no valid reading on input A"),
        *[("link_lost", name, None, "refused") for name in FAULTS["link_lost"].devices],
        *[("device_hung", name, None, "not answer") for name in FAULTS["device_hung"].devices],
    ],
)
def test_a_fault_is_laid_at_its_own_device(rig, fault, device, value, text):
    rig.bench.inject(fault, device=device, value=value)
    found = troubled(examine(rig))
    assert list(found) == [device]
    assert text in found[device]


@pytest.mark.parametrize(
    ("table", "change", "device", "text"),
    [
        ("stage", {"max_z_mm": 80}, "stage", "travels from -5 to 45 mm"),
        ("thermometer", {"input": "B"}, "thermometer", "no valid reading on input B"),
        ("sampling", {"gain_db": 90, "max_gain_db": 90}, "daq_3", "refused 'arm'"),
    ],
)
def test_a_setting_that_the_device_cannot_hold_is_found(tmp_path, table, change, device, text):
    with VirtualRig(tmp_path, edit_rig=lambda document: document[table].update(change)) as rig:
        assert text in troubled(examine(rig))[device]


SERIAL = ["nd_yag", "meter_1064", "stage", "shutter", "pulse_generator", "thermometer"]


@pytest.mark.parametrize("shift", range(1, len(SERIAL)))
def test_with_every_cable_in_the_wrong_port_it_fires_nothing_and_says_so(tmp_path, shift):
    def edit(document):
        tables = [document["lasers"][0], document["lasers"][0]["meter"]]
        tables += [document[name] for name in SERIAL[2:]]
        addresses = [table["address"] for table in tables]
        for n, table in enumerate(tables):
            table["address"] = addresses[n - shift]

    with VirtualRig(tmp_path, edit_rig=edit) as rig:
        reports = examine(rig)
    assert set(troubled(reports)) == set(SERIAL)
    assert "may be swapped with that of" in said(reports["stage"].findings, "note")


def test_a_burst_that_a_dead_service_left_running_is_ended_and_reported(rig):
    rig.boot().begin()
    rig.until_pulses(5)
    rig.kill()
    started_s = rig.now_s
    reports = examine_devices(rig.rig, rig.cables.open_link, rig.runtime)
    rig.sleep(1)
    assert rig.bench.pulses[-1].time_s < started_s + 0.2
    assert troubled({report.name: report for report in reports}) == {
        "shutter": "shutter is open.",
        "nd_yag": "The lamp of nd_yag was left on.",
        "stage": "stage is moving.",
    }


def test_a_laser_that_runs_by_itself_is_found_by_its_meter(rig):
    def run_freely():
        while True:
            rig.bench.lasers[1].flash()
            rig.sleep(0.1)

    rig.bench.inject("stray_pulses", device="alexandrite")
    rig.runtime.spawn("laser", run_freely)
    reports = examine_devices(rig.rig, rig.cables.open_link, rig.runtime)
    found = troubled({report.name: report for report in reports})
    assert list(found) == ["meter_755"]
    assert "sees pulses" in found["meter_755"]


@pytest.mark.parametrize("bug", ["raises", "hangs"])
def test_a_drivers_bug_hides_no_other_device(rig, monkeypatch, bug):
    def connect(_):
        return rig.sleep(10 * PATIENCE_S) if bug == "hangs" else {}["key"]

    monkeypatch.setattr(LakeShore224Thermometer, "connect", connect)
    found = troubled(examine(rig))
    assert list(found) == ["thermometer"]
    assert ("hung" if bug == "hangs" else "KeyError") in found["thermometer"]


@pytest.mark.parametrize(
    ("table", "change", "days_on", "text"),
    [
        ("ring", {}, 320, "calibration of nd_yag expires on"),
        ("ring", {}, 336, "calibration of nd_yag expired on"),
        ("sampling", {"first_sample_us": 240}, 0, "arrives after 73 µs"),
        ("ring", {"centre_frequency_mhz": 2.25}, 0, "too few for elements of 2.25 MHz"),
        ("shutter", {"driver": "none", "address": None}, 0, "For a patient it needs a shutter."),
    ],
)
def test_what_the_rig_file_alone_shows(rig, table, change, days_on, text):
    document = rig.cables.rig_document()
    document["sampling"]["samples"] = 400
    document[table] |= change
    today = rig.runtime.now_utc().date() + timedelta(days_on)
    assert text in said(check_rig(parse_rig(document), rig.state_dir, today))


def test_the_manuals_first_day_rig_has_no_problem_and_lists_what_patients_need(tmp_path):
    manual = (ROOT / "docs/how-to/bring-up.md").read_text(encoding="utf-8")
    tables = tomllib.loads(re.search(r"(?s)```toml\n(.*?)```", manual)[1])

    def edit(document):
        document["lasers"][0] |= tables.pop("lasers")
        document |= tables

    with VirtualRig(tmp_path, edit_rig=edit, samples=400) as rig:
        assert troubled(examine(rig)) == {}
        findings = check_rig(rig.rig, rig.state_dir, rig.runtime.now_utc().date())
    assert {finding.level for finding in findings} == {"warning"}
    needs = re.findall(r"needs ([^.]+)", said(findings))
    assert needs == ["an energy meter for nd_yag", "a shutter", "a thermometer", "a motor stage"]
    assert "safety layer 3" in findings[0].text


def test_a_latched_fault_and_a_protocol_over_the_limit_are_shown(tmp_path):
    with VirtualRig(tmp_path, fluence_1064_mj_cm2=45) as rig:
        rig.boot().order("stop")
        rig.sleep(1)
        text = said(check_rig(rig.rig, rig.state_dir, rig.runtime.now_utc().date()))
    assert "A fault is latched. Stop was pressed" in text
    assert "'Two-colour scan' would be refused" in text


def test_ports_are_matched_to_devices_under_any_of_their_names(tmp_path, monkeypatch):
    class Found(SimpleNamespace):
        def __lt__(self, other):
            return self.device < other.device

    first, link = tmp_path / "ttyUSB0", tmp_path / "by-id" / "usb-FTDI_A1"
    link.parent.mkdir()
    link.symlink_to(first)
    names = [str(first), "COM7", "COM8", "COM9"]
    found = [Found(device=name, description="", serial_number=None) for name in names]
    monkeypatch.setattr(serial_ports, "comports", lambda: found)
    monkeypatch.setattr(serial_ports, "_BY_ID", link.parent)
    addresses = {"a": str(link), "b": f"ASRL{first}::INSTR", "c": "ASRL7::INSTR", "d": "com8"}
    devices = [DeviceSettings(name=k, driver="x", address=v) for k, v in addresses.items()]

    ports = serial_ports.serial_ports(devices)
    assert [port.used_by for port in ports] == [["a", "b"], ["c"], ["d"], []]
    assert [port.stable_address for port in ports] == [str(link), None, None, None]


@pytest.fixture
def doctor(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["doctor", *map(str, arguments)])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def pact_rig(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "user"))
    return Path(shutil.copy(PACT_RIG, tmp_path))


def test_the_pact_rig_file_has_the_papers_beams_and_scans_no_patient(pact_rig, doctor):
    rig = load_rig(pact_rig)
    fluences = [one.calibration.peak_fluence_mj_cm2(one.energy_mj) for one in rig.lasers]
    assert fluences == pytest.approx([20.37, 5.09], abs=0.005)
    assert (rig.ring.elements, rig.simulated) == (512, False)

    status, output, _ = doctor("--rig", pact_rig, "--json")
    report = json.loads(output)
    assert (status, report["problems"]) == (1, 10)
    assert [one["name"] for one in report["devices"] if one["identity"]] == [
        "nd_yag",
        "alexandrite",
    ]
    text = " ".join(one["text"] for one in report["findings"])
    assert "It also needs a wiring calibration. Images may" in text
    assert "calibrate geometry" in text


@pytest.mark.skipif(sys.platform == "win32", reason="Windows needs no permission")
@pytest.mark.parametrize(("lowest", "level"), [(-10, "note"), (0, "warning")])
def test_it_says_whether_the_instrument_may_raise_its_priority(
    pact_rig, doctor, monkeypatch, lowest, level
):
    values = [5]

    def nice(_, value=None):
        if value is not None and value < lowest:
            raise psutil.AccessDenied
        values.append(values[-1] if value is None else value)
        return values[-1]

    monkeypatch.setattr(psutil.Process, "nice", nice)

    (finding,) = json.loads(doctor("--rig", pact_rig, "--json")[1])["computer"]

    assert (finding["level"], values[-1]) == (level, 5)
    assert ("nice -10" in str(finding["remedy"])) == (level == "warning")


def test_it_refuses_while_a_service_or_its_instrument_has_the_rig(pact_rig, doctor):
    folder = state_dir(pact_rig)
    with claim_rig(load_rig(pact_rig), pact_rig):
        status, output, _ = doctor("--rig", pact_rig, "--json")
    assert status == 1
    assert "service is already using the rig" in json.loads(output)["error"]
    with FileLock(folder / "instrument.lock"):
        status, _, errors = doctor("--rig", pact_rig)
    assert status == 1
    assert "No device was touched. The instrument process" in errors
    assert not (folder / "wire").exists()


def test_a_bad_rig_file_is_bad_input_and_none_lists_the_ports(tmp_path, doctor):
    status, output, _ = doctor("--rig", tmp_path / "missing.toml", "--json")
    assert status == 2
    assert "missing.toml" in json.loads(output)["error"]
    status, output, _ = doctor("--json")
    assert (status, list(json.loads(output))) == (0, ["ports"])
    assert not list(tmp_path.iterdir())


@pytest.mark.realtime
def test_the_command_on_a_live_bench(tmp_path, doctor):
    with run_bench(BenchSettings.small(stamp_blocks=True), tmp_path / "rig.toml") as running:
        bench = SocketBench(running.rig_path)
        before = bench.state()
        status, output, _ = doctor("--rig", running.rig_path)
        after = bench.state()
    assert status == 0, output
    assert "SIMULATED" in output
    assert f"Problems: 0. Warnings: {0 if may_raise_priority() else 1}." in output
    assert after | {"time_s": 0} == before | {"time_s": 0}
    assert "> closed?\\r" in (state_dir(running.rig_path) / "wire" / "shutter.log").read_text()
