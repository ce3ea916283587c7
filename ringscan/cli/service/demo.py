"""`ringscan demo`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from ringscan.cli.folders import default_data_dir
from ringscan.cli.output import Exit, JsonFlag, fail, stderr
from ringscan.interrupts import catch_interrupts
from ringscan_api.startup_error import StartupError


def command(
    data: Annotated[
        Path | None,
        typer.Option(help="Where the scan goes.", show_default="your user's data folder"),
    ] = None,
    small: Annotated[
        bool, typer.Option("--small", help="A small ring, for a scan of a few megabytes.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Start the simulated bench and a service, take one 13 s scan over REST, and draw it.

    The scan and its image take about 1.3 GB. A service that is already running is left alone.
    """
    interrupt = catch_interrupts()
    stderr.print("Starting the simulated bench and the service.")

    # These take a second to load, and Ctrl-C is in hand by now.
    from ringscan.cli.operate.take_scan import follow_jobs, report, take_scan
    from ringscan.cli.remote import reporting_errors
    from ringscan.client import Client
    from ringscan.service.demonstration import demo
    from ringscan_api.documents import Scan
    from ringscan_simulators.errors import BenchError

    def take(client: Client, plan: Mapping[str, str]) -> Scan:
        scan = take_scan(client, plan, interrupt, yes=True)
        if scan.outcome != "completed":
            return scan
        return follow_jobs(client, scan, interrupt, reconstruction=True)

    data_dir = data or default_data_dir("demo")
    try:
        with reporting_errors(as_json):
            done = demo(data_dir, small=small, take=take, starting=interrupt.raising)
    except KeyboardInterrupt:
        fail("Interrupted before the scan began.", Exit.FAILED, as_json=as_json)
    except (BenchError, StartupError) as error:
        fail(str(error), Exit.FAILED, as_json=as_json)
    report(done.scan, as_json, picture=str(done.picture) if done.picture else None)
    if done.picture is None:
        raise typer.Exit(Exit.FAILED)
