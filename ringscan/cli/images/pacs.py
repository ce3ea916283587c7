"""`ringscan pacs`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from ringscan import pacs
from ringscan.cli.folders import default_data_dir
from ringscan.cli.long_work import reporting_failures
from ringscan.cli.output import Exit, JsonFlag, fail, print_json, stdout
from ringscan.cli.study.data_folder import DataOption
from ringscan.progress import progress_bar
from ringscan.text import printable
from ringscan_imaging.pacs.outbox import Destination, PacsError, Transfer

command = typer.Typer(no_args_is_help=True, help="Send images to a PACS, through a lasting queue.")


@command.command("set")
def set_destination(
    host: Annotated[str, typer.Option(help="The PACS's name or address.")],
    port: Annotated[int, typer.Option(help="Its DICOM port, often 104 or 11112.")],
    ae_title: Annotated[str, typer.Option(help="Its application entity title.")],
    our_ae_title: Annotated[str, typer.Option(help="The title that it knows us by.")] = "RINGSCAN",
    secondary_capture: Annotated[
        bool,
        typer.Option("--secondary-capture", help="Send this if it lacks the Photoacoustic class."),
    ] = False,
    automatic_after_minutes: Annotated[
        float | None,
        typer.Option(
            help="The service sends each patient's scan, this long after it ends.",
            show_default="only scans that you name",
        ),
    ] = None,
    data: DataOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Name the PACS. This replaces every earlier setting, and sends nothing by itself."""
    with _in_folder(data, as_json) as folder:
        destination = Destination(
            host=host,
            port=port,
            ae_title=ae_title,
            our_ae_title=our_ae_title,
            secondary_capture=secondary_capture,
            automatic_after_minutes=automatic_after_minutes,
        )
        pacs.set_pacs(folder, destination)
    text = f"The PACS is {destination}. `ringscan pacs echo` tries it."
    _say({"destination": destination.model_dump()}, text, as_json)


@command.command()
def off(data: DataOption = None, as_json: JsonFlag = False) -> None:
    """Forget the PACS, so that nothing more is sent."""
    with _in_folder(data, as_json) as folder:
        pacs.set_pacs(folder, None)
    _say({"destination": None}, "No PACS is set now, and nothing is sent.", as_json)


@command.command()
def echo(data: DataOption = None, as_json: JsonFlag = False) -> None:
    """Check that the PACS answers and takes the images. Exits with 1 if not."""
    with _in_folder(data, as_json) as folder:
        answer = pacs.echo_pacs(folder)
    if answer.refusal:
        fail(answer.refusal, Exit.FAILED, as_json=as_json)
    kind = "Photoacoustic Images" if answer.photoacoustic else "the images as Secondary Capture"
    _say(answer.model_dump(), f"{answer.destination} answers, and takes {kind}.", as_json)


@command.command()
def send(
    scans: Annotated[
        list[str] | None, typer.Argument(help="Ids or folders.", show_default="what is waiting")
    ] = None,
    later: Annotated[
        bool, typer.Option("--later", help="Only queue them, for the service to send.")
    ] = False,
    data: DataOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Queue scans and send their images. Exits with 1 if any stays in the queue."""
    with _in_folder(data, as_json) as folder, progress_bar() as progress:
        if later:
            transfers = pacs.queue_for_pacs(folder, scans or ())
        else:
            transfers = pacs.send_to_pacs(folder, scans or (), progress)
    _list(transfers, "Nothing is due to be sent.", as_json)
    if not later and any(transfer.state != "sent" for transfer in transfers):
        raise typer.Exit(Exit.FAILED)


@command.command()
def queue(data: DataOption = None, as_json: JsonFlag = False) -> None:
    """List what has not been sent yet, and why."""
    with _in_folder(data, as_json) as folder:
        transfers = pacs.pacs_queue(folder)
    _list(transfers, "The queue is empty.", as_json)


@command.command()
def cancel(
    scan: Annotated[str, typer.Argument(help="Its id or folder.")],
    data: DataOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Take a scan out of the queue."""
    with _in_folder(data, as_json) as folder:
        pacs.cancel_pacs_transfer(folder, scan)
    _say({"cancelled": scan}, f"{scan} will not be sent.", as_json)


@contextmanager
def _in_folder(data: Path | None, as_json: bool) -> Iterator[Path]:
    folder = data or default_data_dir("scans")
    with reporting_failures(folder, as_json):
        try:
            yield folder
        except PacsError as error:
            fail(printable(str(error)), Exit.FAILED, as_json=as_json)


def _list(transfers: list[Transfer], if_none: str, as_json: bool) -> None:
    lines = [f"{one.scan}: {one.state}. {one.error or ''}".strip() for one in transfers]
    document = {"transfers": [one.model_dump(mode="json") for one in transfers]}
    if as_json:
        print_json(document)
    for line in () if as_json else lines or [if_none]:
        stdout.print(printable(line))


def _say(document: object, text: str, as_json: bool) -> None:
    if as_json:
        print_json(document)
    else:
        stdout.print(printable(text))
