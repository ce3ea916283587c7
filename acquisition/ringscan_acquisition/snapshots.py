"""The rig's state, as the instrument publishes it."""

from ringscan_acquisition.control.station import Station
from ringscan_acquisition.status import DeviceStatus, RigStatus


def rig_status(station: Station, *, busy: bool, starting: bool, warning: bool) -> RigStatus:
    """`warning` is set from the countdown on, while the rig is still dark."""
    rig, monitor, fault = station.rig, station.monitor, station.latch.fault
    workers = {worker.name: worker for worker in station.hardware.workers()}
    return RigStatus(
        name=rig.name,
        state="fault" if fault else "busy" if busy or starting else "standby",
        simulated=rig.simulated,
        fault=fault,
        starting=starting,
        light_possible=warning or not station.expected.dark,
        lamps=station.lamps.state,
        warm_in_s=station.lamps.warm_in_s,
        shutter_open=monitor.shutter_open,
        open_interlocks=monitor.open_interlocks(),
        water_temperature_c=monitor.water_c,
        z_mm=monitor.stage.z_mm if monitor.stage and monitor.stage.homed else None,
        free_disk_bytes=station.free_bytes,
        devices={
            device.name: DeviceStatus(
                role=role,
                driver=device.driver,
                connected=workers[device.name].connected,
                identity=workers[device.name].identity,
                problem=monitor.problems.get(device.name),
            )
            for _, role, device in rig.devices()
        },
    )
