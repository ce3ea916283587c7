"""Claims the port, the data folder and the rig, in that order, and then serves."""

import asyncio
import logging
import os
import threading
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

from ringscan import discovery
from ringscan.cli.interrupts import Interrupt
from ringscan.cli.output import stderr, stdout
from ringscan_acquisition.rig_file import load_rig, state_dir
from ringscan_api.claims import claim_data_folder, claim_rig
from ringscan_api.endpoint import Endpoint
from ringscan_api.server import serve
from ringscan_api.service import Service
from ringscan_api.startup_error import StartupError


def run_service(
    rig_path: Path | None,
    data_dir: Path,
    endpoint: Endpoint,
    given_token: str | None,
    interrupt: Interrupt,
    *,
    small: bool,
    attached: bool,
) -> None:
    """Without a `rig_path` it runs a bench too. Raises RigFileError and StartupError."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    rig = load_rig(rig_path) if rig_path else None
    with ExitStack() as held:
        listener = held.enter_context(endpoint.listen())
        held.enter_context(claim_data_folder(data_dir))
        rig_path = rig_path or _start_bench(held, data_dir, small)
        rig = rig or load_rig(rig_path)
        held.enter_context(claim_rig(rig_path, state_dir(rig_path)))
        if interrupt.happened:
            return
        url = endpoint.url(listener)
        token = given_token or _announce(held, url)
        if attached:
            threading.Thread(target=_end_with_stdin, args=(interrupt,), daemon=True).start()

        def greet(service: Service) -> None:
            if not attached:
                _describe(service, data_dir)
            stdout.print(f"{url}/#token={quote(token, safe='')}")

        asyncio.run(
            serve(
                lambda: Service(rig, state_dir(rig_path), data_dir, token),
                endpoint,
                listener,
                on_started=greet,
                should_end=lambda: interrupt.happened,
            )
        )


def _start_bench(held: ExitStack, data_dir: Path, small: bool) -> Path:
    # A real rig's service never loads the simulators.
    from ringscan_simulators.errors import BenchError
    from ringscan_simulators.process import run_bench
    from ringscan_simulators.settings import BenchSettings

    settings = BenchSettings.small() if small else BenchSettings()
    try:
        bench = held.enter_context(run_bench(settings, data_dir / "simulated-rig" / "rig.toml"))
    except BenchError as error:
        raise StartupError(str(error)) from error
    return bench.rig_path


def _announce(held: ExitStack, url: str) -> str:
    try:
        token = discovery.ensure_stored_token()
        held.enter_context(discovery.announced(url))
    except OSError as error:
        raise StartupError(
            f"The token cannot be kept in {discovery.token_path()}: {error.strerror}. "
            "Make that folder writable, or set RINGSCAN_TOKEN."
        ) from error
    return token


def _describe(service: Service, data_dir: Path) -> None:
    rig = service.live.snapshot.rig
    stderr.print(f"Serving {rig.name}{' (SIMULATED)' * rig.simulated}. For research use only.")
    if rig.fault:
        stderr.print(f"A fault is latched. {rig.fault.cause} {rig.fault.remedy}")
    if service.rig.bench_url:
        stderr.print(f"The bench's control is at {service.rig.bench_url}")
    stderr.print(f"Scans go to {data_dir}\nCtrl-C ends the service. Sign in with this link:")


def _end_with_stdin(interrupt: Interrupt) -> None:
    while os.read(0, 1024):
        pass
    interrupt.happened = True
