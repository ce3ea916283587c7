"""`ringscan serve`."""

import math
import os
from pathlib import Path
from typing import Annotated

import typer

from ringscan import discovery
from ringscan.cli.folders import default_data_dir
from ringscan.cli.output import Exit, fail
from ringscan.interrupts import catch_interrupts
from ringscan_api.endpoint import Endpoint, is_loopback
from ringscan_api.startup_error import StartupError

_MIN_NETWORK_TOKEN_CHARACTERS = 16
_NETWORK = "Beyond this machine"


def command(
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Run on the simulated bench.")
    ] = False,
    rig: Annotated[Path | None, typer.Option(help="Run the rig that this file describes.")] = None,
    data: Annotated[
        Path | None, typer.Option(help="Where scans go.", show_default="your user's data folder")
    ] = None,
    small: Annotated[
        bool, typer.Option("--small", help="With --simulate: a small ring, and quick lamps.")
    ] = False,
    reconstructions_gb: Annotated[
        float,
        typer.Option(
            min=0, help="Past this, the oldest are removed. With 0, none is made unasked."
        ),
    ] = 20,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="0 takes a free one.")
    ] = discovery.DEFAULT_PORT,
    host: Annotated[
        str, typer.Option(help="Any but loopback needs TLS.", rich_help_panel=_NETWORK)
    ] = "127.0.0.1",
    tls_cert: Annotated[
        Path | None, typer.Option(help="A PEM certificate chain.", rich_help_panel=_NETWORK)
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(help="Its PEM key.", rich_help_panel=_NETWORK)
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(help="A name that clients call this machine by.", rich_help_panel=_NETWORK),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(help="The origin of your site's own console.", rich_help_panel=_NETWORK),
    ] = None,
    # For a parent process: no greeting, and an end once the parent closes our standard input.
    attached: Annotated[bool, typer.Option("--attached", hidden=True)] = False,
) -> None:
    """Run the service, and print its sign-in link. Ctrl-C ends the light, saves and exits."""
    interrupt = catch_interrupts()
    os.umask(0o077)  # Every file of ours, and of the processes that we start, is private.
    if simulate == (rig is not None):
        fail("Give either --simulate or --rig FILE.", Exit.BAD_INPUT)
    if small and not simulate:
        fail("--small goes with --simulate.", Exit.BAD_INPUT)
    if math.isnan(reconstructions_gb):
        fail("--reconstructions-gb must be a number.", Exit.BAD_INPUT)
    try:
        endpoint = Endpoint(
            host, port, tls_cert, tls_key, tuple(allow_host or ()), tuple(allow_origin or ())
        )
        token = _checked_token(endpoint)
    except ValueError as error:
        fail(str(error), Exit.BAD_INPUT)
    data_dir = data or default_data_dir("simulated" if simulate else "scans")

    # These take a second to load, and Ctrl-C is in hand by now.
    from ringscan.service.run import run_service
    from ringscan_acquisition.rig_file import RigFileError

    try:
        left_dark = run_service(
            rig,
            data_dir.expanduser().resolve(),
            endpoint,
            token,
            interrupt,
            reconstructions_gb=reconstructions_gb,
            small=small,
            attached=attached,
        )
    except RigFileError as error:
        fail(str(error), Exit.BAD_INPUT)
    except StartupError as error:
        fail(str(error), Exit.FAILED)
    if not left_dark:
        raise typer.Exit(Exit.FAILED)


def _checked_token(endpoint: Endpoint) -> str | None:
    token = discovery.token_from_environment()
    if token and not (token.isascii() and token.isprintable()):
        raise ValueError("RINGSCAN_TOKEN must hold only printable ASCII characters.")
    if token and len(token) < _MIN_NETWORK_TOKEN_CHARACTERS and not is_loopback(endpoint.host):
        raise ValueError(
            f"RINGSCAN_TOKEN is short enough to guess. Beyond loopback it needs "
            f"{_MIN_NETWORK_TOKEN_CHARACTERS} characters or more. Unset it, and one is made."
        )
    return token
