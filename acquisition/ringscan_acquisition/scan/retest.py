"""After the light: what a scan's last readings leave in doubt is settled by a further test pulse.

Amid a scan, later readings show that a meter was live and that the cables were not swapped. The
last ones have none after them. Most settle both matters themselves, and then nothing is fired.
"""

from ringscan_acquisition.assemble.assembler import Assembler
from ringscan_acquisition.assemble.energies import energy_trouble
from ringscan_acquisition.control.station import Station
from ringscan_acquisition.scan.laser_test import fire_until_it_differs
from ringscan_acquisition.scan.state import Scan
from ringscan_acquisition.trouble import FalseMeter


def settle_last_readings(station: Station, scan: Scan, assembler: Assembler) -> None:
    """The rig must be dark. A scan that stays in doubt is not `completed`."""
    doubted = assembler.lasers_in_doubt()
    if not (doubted and assembler.all_read) or assembler.trouble:
        return
    if station.rig.shutter.absent:  # Such a rig scans phantoms only.
        scan.warnings.append("With no shutter, no test pulse could confirm the last energies.")
        assembler.vouch()
        return
    if scan.test_pulse_due:
        with station.catching_trouble():
            scan.capture.ignore_triggers()
            for laser in doubted:
                _retest(station, assembler, laser, any_energy=scan.bed_empty)
            assembler.vouch()
        if scan.ending and scan.ending.device == station.rig.shutter.name:
            scan.warnings.append("A test pulse may have reached the skin, and is not on record.")
        station.wait_until_safe()
    for laser in assembler.lasers_in_doubt():
        assembler.trouble = assembler.trouble or scan.ending
        if repeated := assembler.energies[laser].maybe_frozen:
            assembler.energies[laser].discredit(repeated[0], 1)
            station.ledger.doubt()


def _retest(station: Station, assembler: Assembler, laser: int, *, any_energy: bool) -> None:
    energies = assembler.energies[laser]
    try:
        reading = fire_until_it_differs(station, laser, energies.repeats_so_far(), 1)[-1]
    except FalseMeter:
        energies.discredit_last_run()
        raise
    if trouble := energy_trouble(energies.laser, reading, latches=True, any_energy=any_energy):
        raise trouble
    # The rig is at rest only once the laser has let its next turn pass.
    station.loop.sleep(reading.received_s + 1.1 / energies.laser.rate_hz - station.runtime.now_s())
