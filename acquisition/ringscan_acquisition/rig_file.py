"""Reading a rig file. docs/reference/rig-file.md lists its keys."""

import difflib
import io
import re
import tomllib
from pathlib import Path
from typing import get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ringscan_acquisition.equipment import require_provable_sweep
from ringscan_acquisition.plan_check import gain_db, plan_schedule
from ringscan_acquisition.protocols import Protocol, built_in_protocols
from ringscan_acquisition.refusal import Refused
from ringscan_acquisition.rig import Rig
from ringscan_acquisition.sweep import plan_sweep
from ringscan_acquisition.wiring import unplugged_drivers

MAX_BYTES = 256 * 1024
_PROBLEMS_SHOWN = 20

_HINTS = {
    r"^;|^//": "A note must start with #.",
    r"=\s*-?(\d+[,' ]\d+|\.\d)": "Use a decimal point and no thousands mark, as in 0.25.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*\d+[./]\d+[./]\d+": "Write a date as year-month-day, as in 2027-01-31.",
    r"=\s*-?[\d.]+\s*[A-Za-zµ°%]": "Leave out the unit, which is in the key's name.",
    r"[“”‘’]": 'Use straight quotes (").',  # noqa: RUF001
    r";\s*$": "Leave out the semicolon.",
    r"=\s*\".*\\": "Put a value that has backslashes in single quotes.",
    r"=\s*[A-Za-z/]": "Put text in quotes.",
    r"^\w+\s*[:;]": "Write key = value.",
    r"^[^=\[]*$": "A title or a note must start with #.",
}


class RigFileError(Exception):
    """The message names the file, and the line or key."""


def state_dir(rig_path: Path) -> Path:
    """The folder beside a rig file. `state.folders` says which holds the fault and the ledger."""
    resolved = rig_path.resolve()
    return resolved.with_name(f"{resolved.name}.state")


def load_rig(path: Path) -> Rig:
    try:
        return parse_rig(_read_document(path))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise RigFileError(f"The rig file {path} cannot be used: {cause}") from error


def parse_rig(document: object) -> Rig:
    """Raises ValueError, naming each wrong key."""
    try:
        rig = Rig.model_validate(_lower_keys(document))
    except ValidationError as error:
        problems = [_explain(one) for one in error.errors()[:_PROBLEMS_SHOWN]]
        if error.error_count() > _PROBLEMS_SHOWN:
            problems.append(f"and {error.error_count() - _PROBLEMS_SHOWN} more")
        raise ValueError("".join(f"\n  {problem}" for problem in problems)) from error
    unplugged_drivers(rig)  # Each checks its own settings.
    for n, protocol in enumerate(rig.protocols):
        if obstacle := _obstacle(rig, protocol):
            raise ValueError(f"\n  protocols[{n}]: {obstacle}")
    return rig


def offered_protocols(rig: Rig) -> list[Protocol]:
    """The built-in ones that this rig can run, then the site's. The site's wins a shared name."""
    built_in = built_in_protocols([laser.wavelength_nm for laser in rig.lasers])
    possible = [protocol for protocol in built_in if not _obstacle(rig, protocol)]
    return list({one.name.casefold(): one for one in (*possible, *rig.protocols)}.values())


def _obstacle(rig: Rig, protocol: Protocol) -> str | None:
    """Exposure is not judged here: it depends on the day's energies and on earlier scans."""
    plan = protocol.plan()
    try:
        gain_db(rig, plan)
        plan_schedule(rig, plan)
        if plan_sweep(rig.stage, plan).velocity_mm_s:
            require_provable_sweep(rig)
    except Refused as refused:
        return f"{refused.cause} {refused.remedy}"
    return None


def _read_document(path: Path) -> object:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES // 1024} kB.")
    try:
        # Any line ends, and the no-break spaces of text that was copied from a page.
        text = io.StringIO(content.decode("utf-8-sig"), newline=None).read().replace("\xa0", " ")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise ValueError("it is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply.") from error
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{error}.{_quote_line(text, str(error))}") from error


def _quote_line(text: str, message: str) -> str:
    number = re.search(r"at line (\d+)", message)
    lines = text.split("\n")
    line = (lines[int(number[1]) - 1] if number else text.rstrip().split("\n")[-1]).strip()[:120]
    if message.startswith("Cannot"):  # Overwrite a value, or declare a table twice.
        hint = "Give each key and each table once; [[lasers]] and [[digitisers]] have two brackets."
    else:
        hint = next((hint for pattern, hint in _HINTS.items() if re.search(pattern, line)), "")
    return f" The line is {line!r}. {hint}".rstrip()


def _lower_keys(value: object, depth: int = 0) -> object:
    if depth > 8:
        raise ValueError("it is nested too deeply.")
    if isinstance(value, list):
        return [_lower_keys(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    lowered: dict[str, object] = {}
    for key, item in value.items():
        if key.lower() in lowered:
            raise ValueError(f"{key.lower()} is given twice, in different letter case.")
        lowered[key.lower()] = _lower_keys(item, depth + 1)
    return lowered


def _explain(error: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    found = repr(error["input"])[:60]
    match error["type"]:
        case "missing":
            problem = "this key is missing"
        case "extra_forbidden":
            problem = f"there is no such key{_suggestion(error['loc'])}"
        case "float_type" | "int_type" | "bool_type" if isinstance(error["input"], str):
            kind = "true or false" if error["type"] == "bool_type" else "a number"
            problem = f"write {kind} without quotes, not {found}"
        case "list_type" if isinstance(error["input"], dict):
            problem = f"start each of these tables with two brackets, as in [[{error['loc'][-1]}]]"
        case "model_type":
            problem = "it should be a table, under a heading in single brackets"
        case "string_pattern_mismatch" if error["loc"][0] == "protocols":
            problem = "it must be one line of text"
        case "string_pattern_mismatch" if error["loc"][-1] in ("name", "driver"):
            problem = f"use up to 40 of a-z, 0-9 and _, starting with a letter, not {found}"
        case "value_error":
            problem = error["msg"].removeprefix("Value error, ")
        case "date_type":
            problem = f"write a date without quotes, as in 2027-01-31, not {found}"
        case _:
            problem = f"{error['msg'].replace('Input', 'it', 1)}, not {found}"
    return f"{key.lstrip('.')}: {problem}" if key else problem


def _suggestion(location: tuple[int | str, ...]) -> str:
    table: type[BaseModel] = Rig
    *tables, key = (part for part in location if isinstance(part, str))
    for name in tables:
        annotation = table.model_fields[name].annotation
        table, *_ = (*get_args(annotation), annotation)  # A list's item, or the table itself.
    close = difflib.get_close_matches(key[:80], table.model_fields, n=1)
    return f"; did you mean {close[0]}?" if close else ""
