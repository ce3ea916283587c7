from pathlib import Path
from typing import Annotated

import typer

from ringscan.cli.output import Exit, JsonFlag, fail, print_json, stdout
from ringscan_storage.formats import import_scan
from ringscan_storage.reader import ScanError, open_scan


def command(
    source: Annotated[Path, typer.Argument(help="A NumPy .npz file with one frame.")],
    out: Annotated[Path, typer.Option(help="The scan to create, named *.zarr.", metavar="SCAN")],
    as_json: JsonFlag = False,
) -> None:
    """Turn data from another instrument into a scan. The samples keep their values and type."""
    try:
        import_scan(source, out)
    except ScanError as error:
        fail(str(error), Exit.BAD_INPUT, as_json=as_json)
    except OSError as error:
        fail(f"{out} cannot be written: {error.strerror}.", Exit.FAILED, as_json=as_json)
    scan = open_scan(out)
    if as_json:
        sizes = {"frames": scan.frames, "elements": scan.elements, "samples": scan.samples}
        print_json({"path": str(out.resolve()), **sizes})
    else:
        stdout.print(f"Imported {scan.elements} channels of {scan.samples} samples into {out}")
