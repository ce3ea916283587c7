"""What a scan needs of the computer."""

from collections.abc import Iterator

from ringscan.doctor.findings import Finding
from ringscan_drivers.priority import may_raise_priority


def check_computer() -> Iterator[Finding]:
    if may_raise_priority():
        yield Finding("note", "The instrument may raise its priority.")
    else:
        yield Finding(
            "warning",
            "This account may not raise the instrument's priority, so scans can fail while other "
            "programs are busy.",
            "Add the line `ACCOUNT - nice -10` to /etc/security/limits.conf, with this account's "
            "name, and log in again. A systemd unit needs `LimitNICE=-10` instead, which doctor "
            "cannot see from here.",
        )
