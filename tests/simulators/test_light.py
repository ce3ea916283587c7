"""What must all be true for light to reach the skin, and the faults that change it."""

import numpy as np
import pytest

from tests.simulators.desk import Desk, switch


def fluences(desk, wavelength_nm):
    pulses = desk.bench.pulses
    return np.array([one.fluence_mj_cm2 for one in pulses if one.wavelength_nm == wavelength_nm])


def test_lamps_alone_give_no_light(desk):
    desk.warm_up()
    desk.wait(5)
    assert desk.bench.lamps_flashing
    assert not desk.bench.emitting
    assert not desk.bench.pulses
    assert not desk.bench.triggers


@pytest.mark.parametrize(
    ("device", "request_", "left"),
    [
        ("pulse_generator", ":PULSE1:STAT 0", {755}),
        ("pulse_generator", ":PULSE5:STAT 0", {1064}),
        ("pulse_generator", ":PULSE6:MUX 0", {1064}),
        ("pulse_generator", ":PULSE6:DEL 0.03", {1064}),
        ("nd_yag", ">S", {755}),
        ("nd_yag", ">SQ", {755}),
        ("nd_yag", ">R0", {755}),
        ("shutter", "ens", set()),
    ],
)
def test_each_link_in_the_chain_is_needed(desk, device, request_, left):
    desk.warm_up()
    desk.ask(device, request_)
    desk.fire()
    assert set(desk.wavelengths()) == left


def test_behind_a_closed_shutter_the_meters_see_light_and_the_ring_hears_only_noise(desk):
    desk.stream("meter_755")
    desk.warm_up(100, shutter_open=False)
    desk.arm("daq_0")
    desk.fire(0.35)
    assert desk.bench.emitting
    assert not desk.bench.pulses
    assert len(desk.records("meter_755")) == 4
    assert desk.blocks("daq_0").std(axis=(0, 2)) == pytest.approx([6] * 8, rel=0.05)


def test_warm_lasers_give_the_papers_fluences_with_jitter(desk):
    desk.warm_up(130)
    desk.fire(14)
    for wavelength_nm, mean in ((1064, 20.37), (755, 5.09)):
        fluence = fluences(desk, wavelength_nm)
        assert fluence.mean() == pytest.approx(mean, rel=0.005)
        assert fluence.std() / mean == pytest.approx(0.015, rel=0.2)


def test_a_cold_laser_is_weak_until_its_lamp_has_run_for_the_warm_up():
    desk = Desk(warmup_s=5, energy_jitter=0)
    desk.warm_up(60)
    desk.program(*switch(0, 0))
    desk.wait(3600)
    desk.fire(7)
    share = fluences(desk, 1064) / 20.372
    assert share[0] < 0.35
    assert (np.diff(share[:100]) > 0).all()
    assert share[100:] == pytest.approx(1, abs=1e-4)


def test_a_mistimed_q_switch_gives_less_energy(desk):
    desk.warm_up()
    desk.program(":PULSE6:DEL 0.0255")
    desk.fire()
    assert fluences(desk, 755).mean() == pytest.approx(5.09 / np.e, rel=0.05)


def test_a_hasty_restart_is_recorded_as_an_early_flash(desk):
    desk.warm_up()
    assert desk.bench.early_flashes == 0
    desk.program(*switch(0, 0), *switch(1, 0), *switch(0, 0), *switch(1, 0))
    assert desk.bench.early_flashes > 0


def test_each_pulse_has_the_height_of_the_ring_at_that_moment(desk):
    desk.home()
    desk.warm_up()
    desk.tell("stage", "/1 1 move vel 6453")
    desk.fire()
    time_s, z_mm = np.array([(pulse.time_s, pulse.z_mm) for pulse in desk.bench.pulses]).T
    assert np.diff(z_mm) / np.diff(time_s) == pytest.approx(40 / 13, rel=1e-3)


@pytest.mark.parametrize(("fault", "factor"), [("energy_high", 4), ("energy_low", 0.25)])
def test_an_energy_fault_starts_after_its_count_and_lasts_until_cleared(fault, factor):
    desk = Desk(energy_jitter=0)
    desk.warm_up(2)
    desk.fire()
    desk.bench.inject(fault, value=factor, after_pulses=3)
    desk.fire()
    desk.bench.clear_faults()
    desk.fire()
    expected = [1] * 6 + [factor] * 2 + [1] * 4
    assert fluences(desk, 1064) / 20.372 == pytest.approx(expected, rel=1e-3)
    assert fluences(desk, 755) == pytest.approx(5.093, rel=1e-3)


def test_clearing_cancels_a_fault_that_is_still_waiting(desk):
    desk.warm_up()
    desk.bench.inject("shutter_stuck_closed", after_pulses=1)
    desk.bench.clear_faults()
    desk.fire()
    assert len(desk.bench.pulses) == 12


@pytest.mark.parametrize("fault", ["interlock_open", "coolant_flow_lost", "power_cycle"])
def test_a_tripped_supply_stops_and_does_not_resume_by_itself(desk, fault):
    desk.warm_up()
    desk.bench.inject(fault, after_pulses=3)
    desk.fire()
    desk.bench.clear_faults()
    desk.fire()
    assert desk.wavelengths() == [1064, 755, 1064] + [755] * 7


def test_an_interlock_stops_the_triggered_laser(desk):
    desk.warm_up()
    desk.bench.inject("interlock_open", device="alexandrite")
    desk.fire()
    assert desk.wavelengths() == [1064] * 8


def test_a_misfire_leaves_one_trigger_without_light(desk):
    desk.warm_up(2)
    desk.bench.inject("misfire", after_pulses=2)
    desk.fire()
    lit = [trigger.wavelength_nm for trigger in desk.bench.triggers]
    assert lit == [1064, 755, None, 1064, 755, 1064]


def test_stray_pulses_come_with_no_q_switch_trigger(desk):
    desk.warm_up(armed=False)
    desk.bench.inject("stray_pulses")
    desk.wait(1)
    assert desk.wavelengths() == [1064] * 20
    assert desk.bench.emitting


def test_swapped_cables_fire_each_laser_at_the_others_rate(desk):
    desk.bench.inject("swapped_cables")
    desk.warm_up()
    desk.fire()
    assert desk.wavelengths() == [755, 1064, 755] * 4
