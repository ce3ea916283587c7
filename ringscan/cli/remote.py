"""What the commands that talk to a running service share."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from ringscan.cli.output import Exit, fail, print_json, stderr
from ringscan.connection import ApiError, ClientError, Unreachable


@contextmanager
def reporting_errors(as_json: bool) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        stderr.print(str(error))
        if as_json:
            print_json({"error": str(error), "problem": error.problem})
        is_bad_input = error.kind == "invalid-request"
        raise typer.Exit(Exit.BAD_INPUT if is_bad_input else Exit.FAILED) from None
    except Unreachable as error:
        fail(str(error), Exit.FAILED, as_json=as_json)
    except ClientError as error:
        fail(str(error), Exit.BAD_INPUT, as_json=as_json)
