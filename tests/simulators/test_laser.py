import pytest

from tests.simulators.desk import ARM_ND_YAG, Desk


def says(desk, request):
    """The reply's 15 characters, with _ for a space."""
    reply = desk.ask("nd_yag", request)
    assert (reply[:2], len(reply)) == ("\r\n", 17)
    return reply[2:].replace(" ", "_")


def test_transcript(desk):
    transcript = [
        (">WOR", "I_0_F_0_S_0_Q_0"),
        (">SN", "s/number____062"),
        ("$062X", "SPECTRA-SY_3.68"),
        (">CG", "temp._CG_36_d__"),
        (">P", "CG_pump_______1"),
        (">F2000", "freq.__20.00_Hz"),
        (">V1150", "voltage__1150_V"),
        (">ENE212", "energy____21.2J"),
        (">QSP260", "burst_QS____260"),
        (">QSF2", "cycle_rate_F/02"),
        (">W225", "delay____225_uS"),
        (">QOF", "QS_at_run_____0"),
        (">ROF", "shutt._at_run_0"),
        (">C", "ct_LP_000000000"),
        (">UCQ0", "cu_QS_000000000"),
        (">M", "simmer_________"),
        (">A", "fire_auto______"),
        (">PQ", "shutter_closed_"),
        (">R1", "shutter_opened_"),
        (">PQ", "fire_auto___qs_"),
        (">WOR", "I_0_F_2_S_1_Q_2"),
        (">S", "standby________"),
        (">PQ", "wait_for_QS____"),
        (">LPM1", "LP_synch_:__1__"),
        (">QSM2", "QS_mode_:___2__"),
        (">A", "fire_ext_____e_"),
        (">PQ", "fire_ext____qse"),
        (">WOR", "I_0_F_6_S_1_Q_4"),
        (">SQ", "fire_ext_____e_"),
        (">WOR", "I_0_F_6_S_1_Q_4"),
        (">S", "standby______e_"),
        (">QSW100", "QS_wait_:___100"),
    ]
    assert [(request, says(desk, request)) for request, _ in transcript] == transcript


def test_a_refused_value_is_answered_with_the_one_in_force(desk):
    assert says(desk, ">V1900") == "voltage__1150_V"


@pytest.mark.parametrize("request_", ["WOR", "062WOR", "$063WOR"])
def test_a_request_not_addressed_to_it_gets_no_reply(desk, request_):
    assert desk.ask("nd_yag", request_) == ""


@pytest.mark.parametrize(
    ("setting", "reply"), [("nothing", ""), ("line_end", "\r\n"), ("stray_bytes", "\r\n?\0\xff")]
)
def test_a_bad_command_gets_no_usable_reply(setting, reply):
    assert Desk(laser_bad_command_reply=setting).ask("nd_yag", ">ZZ") == reply


def test_with_echo_off_commands_run_in_silence(desk):
    assert desk.tell("nd_yag", ">ECH0", ">R1") == ["", ""]
    assert says(desk, ">ECH1") == "echo_on________"
    assert says(desk, ">R") == "shutter_opened_"


def test_interlock_reads_are_one_read_old_but_the_status_is_live(desk):
    desk.bench.inject("interlock_open")
    assert says(desk, ">WOR") == "I_1_F_0_S_0_Q_0"
    assert [says(desk, ">IF") for _ in range(2)] == ["IF1_00_00_00_00", "IF1_00_00_01_00"]
    assert [says(desk, ">IQ") for _ in range(2)] == ["IQS_00_00_00_00", "IQS_00_00_00_10"]
    assert says(desk, ">A") == "I/O_connector__"
    desk.bench.clear_faults()
    desk.wait(600)
    assert [says(desk, ">IF") for _ in range(2)] == ["IF1_00_00_01_00", "IF1_00_00_00_00"]


def test_coolant_needs_two_seconds_to_flow():
    desk = Desk(laser_pump_on=False)
    assert says(desk, ">A") == "water_flow_____"
    says(desk, ">P1")
    desk.wait(1.8)
    assert says(desk, ">A") == "water_flow_____"
    desk.wait(0.2)
    assert says(desk, ">A") == "fire_auto______"


def test_an_internal_burst_fires_its_count_with_no_pulse_generator(desk):
    desk.ask("shutter", "ens")
    desk.tell("nd_yag", ">QSM1", ">QSP5", ">A", ">R1", ">PQ")
    desk.wait(2)
    assert desk.wavelengths() == [1064] * 5
    assert says(desk, ">CQ") == "ct_QS_000000005"


@pytest.mark.parametrize(("watchdog_s", "lamp"), [(None, "6"), (60, "4")])
def test_only_a_watchdog_stops_the_lamp_of_a_silent_host(watchdog_s, lamp):
    desk = Desk(laser_watchdog_s=watchdog_s)
    desk.tell("nd_yag", *ARM_ND_YAG)
    for _ in range(2):
        desk.wait(59)
        assert says(desk, ">WOR")[6] == "6"
    desk.wait(61)
    assert says(desk, ">WOR")[6] == lamp
