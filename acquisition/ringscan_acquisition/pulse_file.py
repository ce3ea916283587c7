"""Reads a CSV file of pulses, as people and spreadsheets save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path

from ringscan_acquisition.exposure import Train, correction_factor, windows_to_check

MAX_BYTES = 20_000_000
MAX_PULSES = 200_000
MAX_WINDOWS = 200_000_000
DEFAULT_WIDTH_NS = 10.0

_REQUIRED = ("time_s", "wavelength_nm", "fluence_mj_cm2")
_WIDTH = "width_ns"
_ALIASES = {"pulse_width_ns": _WIDTH}  # The rig file's name for it.
_RANGES = {"time_s": (-4e9, 4e9), "fluence_mj_cm2": (0, 1e9), _WIDTH: (1, 1e9)}
_MAX_HEADER_LINE = 100
_MAX_HEADER_CHARACTERS = 10_000
_USUAL_DECIMAL_MARK = {",": ".", ";": ",", "\t": ".", "|": ".", " ": "."}

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", re.ASCII)
_NUMBER_AND_WORD = re.compile(r"(.{0,39}?\d) ?([a-z].{0,9})")
_MAX_NUMBER_CHARACTERS = 40


class PulseFileError(ValueError):
    """The message names the cause and, where there is one, the line."""


@dataclass(frozen=True)
class PulseFile:
    train: Train
    origin_s: int
    """Taken off each time in `train`, since a float loses the nanoseconds of a Unix time."""
    highest_fluence_mj_cm2: dict[float, float]
    """By wavelength."""
    has_widths: bool
    ignored_columns: tuple[str, ...]


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]
    positions: dict[str, int]


def read_pulse_file(path: Path) -> PulseFile:
    lines = io.StringIO(_read_text(path), newline=None)
    header = _find_header(lines)
    rows = list(islice(_rows(lines, header), MAX_PULSES + 1))
    if len(rows) > MAX_PULSES:
        raise PulseFileError(f"It has more than {MAX_PULSES} pulses. Check it in parts.")
    if not rows:
        raise PulseFileError(f"It has no pulses below the header on line {header.line}.")

    mark = _decimal_mark(rows, header.delimiter)
    columns: dict[str, list[Decimal]] = {name: [] for name in header.positions}
    for line, cells in rows:
        for name, cell in zip(columns, cells, strict=True):
            try:
                columns[name].append(_in_range(name, _number(name, cell, mark)))
            except ValueError as error:
                raise PulseFileError(f"Line {line}: {error}") from None

    origin_s = int(min(columns["time_s"]))
    times_s = [float(time_s - origin_s) for time_s in columns.pop("time_s")]
    values = {name: [float(value) for value in column] for name, column in columns.items()}
    wavelengths, fluences = values["wavelength_nm"], values["fluence_mj_cm2"]
    try:
        train = Train.of(times_s, wavelengths, fluences, values.get(_WIDTH, DEFAULT_WIDTH_NS))
        require_checkable(train)
    except ValueError as error:
        raise PulseFileError(str(error)) from None
    used = header.positions.values()
    return PulseFile(
        train,
        origin_s,
        dict(sorted(zip(wavelengths, fluences, strict=True))),
        _WIDTH in values,
        tuple(cell for at, cell in enumerate(header.cells) if cell and at not in used),
    )


def require_checkable(train: Train) -> None:
    windows = windows_to_check(train)
    if windows > MAX_WINDOWS:
        raise ValueError(
            f"The pulses are too dense: they make {windows:.3g} windows of up to 20 s, and the "
            f"limit is {MAX_WINDOWS:.3g}. Times must be in seconds. Check a long train in parts "
            "that overlap by 20 s."
        )


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PulseFileError(f"It cannot be read: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise PulseFileError(f"It is larger than {MAX_BYTES // 10**6} MB. Check it in parts.")
    # A byte that is not UTF-8 does no harm in a title or a note, and spoils any number it is in.
    return content.decode("utf-8-sig", errors="replace")


def _find_header(lines: io.StringIO) -> _Header:
    best = _Header(0, ",", [], {})
    for line, text in enumerate(islice(lines, _MAX_HEADER_LINE), 1):
        if "\0" in text:
            raise PulseFileError("It is not UTF-8 text. Save it as CSV UTF-8.")
        start = text[:_MAX_HEADER_CHARACTERS].removeprefix("# ")  # As NumPy writes a header.
        for delimiter in _USUAL_DECIMAL_MARK:
            if delimiter == " " and re.search("[,;:]", start):
                continue  # A title such as "Columns: time_s, wavelength_nm, fluence_mj_cm2".
            row = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
            cells = [cell.strip() for cell in row]
            names = [_column_name(cell) for cell in cells]
            positions = {n: names.index(n) for n in (*_REQUIRED, _WIDTH) if n in names}
            header = _Header(line, delimiter, cells, positions)
            if positions.keys() >= set(_REQUIRED):
                for name in positions:
                    if names.count(name) > 1:
                        raise PulseFileError(f"Line {line}: two columns are named {name}.")
                return header
            if len(best.positions) < len(positions):
                best = header
    if not best.positions:
        raise PulseFileError(
            f"None of its first {_MAX_HEADER_LINE} lines names the columns {', '.join(_REQUIRED)}."
        )
    missing = " or ".join(name for name in _REQUIRED if name not in best.positions)
    raise PulseFileError(
        f"Line {best.line}: there is no column {missing}. The columns are {best.cells[:20]}."
    )


def _column_name(cell: str) -> str:
    """`Fluence (mJ/cm²)` is fluence_mj_cm2. Another unit makes another name."""
    plain = unicodedata.normalize("NFKC", cell).casefold().replace("^", "")
    name = "_".join(re.findall(r"[^\W_]+", plain))
    return _ALIASES.get(name, name)


def _rows(lines: io.StringIO, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Each pulse's line number and cells, in the order of `header.positions`."""
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    named = max(at for at, cell in enumerate(header.cells) if cell) + 1
    line = header.line
    try:
        for row in filter(any, reader):
            line = header.line + reader.line_num
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells == header.cells or _is_comment(cells):
                continue
            if any(cells[named:]):
                raise PulseFileError(
                    f"Line {line} has more values than the header has columns. If its numbers "
                    "have commas, separate the columns with semicolons."
                )
            cells += [""] * (named - len(cells))
            used = {name: _plain(cells[at]) for name, at in header.positions.items()}
            if not all(_is_unit_of(name, cell) for name, cell in used.items()):
                yield line, [_without_unit(name, cell) for name, cell in used.items()]
    except csv.Error as error:
        raise PulseFileError(f"A quote after line {line} is out of place: {error}.") from None


def _is_unit_of(name: str, text: str) -> bool:
    return not _is_number(text) and _column_name(text) == name.partition("_")[2]


def _without_unit(name: str, cell: str) -> str:
    """Only the column's own unit is dropped, so `20 J/cm2` stays, and is refused."""
    parts = _NUMBER_AND_WORD.fullmatch(cell)
    return parts[1] if parts and _is_unit_of(name, parts[2]) else cell


def _is_comment(cells: list[str]) -> bool:
    # A pulse whose first cell is `#N/A`, `####` or `#3` must not vanish from the dose.
    return cells[0].startswith("#") and not any(_is_number(cell) for cell in cells[1:])


def _is_number(cell: str) -> bool:
    return len(cell) <= _MAX_NUMBER_CHARACTERS and bool(_NUMBER.fullmatch(cell))


def _plain(cell: str) -> str:
    if cell.isascii():
        return cell
    return re.sub(r"\s", " ", cell).replace("−", "-").replace("\u2019", "'")


def _decimal_mark(rows: list[tuple[int, list[str]]], delimiter: str) -> str | None:
    """By the numbers that can be read only one way. None if they disagree."""
    marks = {
        "," if "," in cell else "."
        for cell in {cell for _, cells in rows for cell in cells if "," in cell or "." in cell}
        if _is_number(cell) and not _DECIMAL_OR_THOUSANDS.fullmatch(cell)
    }
    if not marks:
        return _USUAL_DECIMAL_MARK[delimiter]
    return marks.pop() if len(marks) == 1 else None


def _number(name: str, cell: str, decimal_mark: str | None) -> Decimal:
    if not cell:
        raise ValueError(f"{name} is empty.")
    unclear = _DECIMAL_OR_THOUSANDS.fullmatch(cell)
    if unclear and unclear[1] != decimal_mark:
        whole = cell.replace(unclear[1], "")
        if name == "wavelength_nm":  # Only one of the two readings is a wavelength.
            return Decimal(whole)
        raise ValueError(
            f"{name} is {cell!r}, which could be a decimal or mean {whole}. Use one decimal mark "
            "throughout, and no thousands separator."
        )
    if _is_number(cell):
        return Decimal(cell.replace(",", "."))
    if len(cell) <= _MAX_NUMBER_CHARACTERS and (grouped := _GROUPED.fullmatch(cell)):
        return Decimal(cell.replace(grouped[1], "").replace(",", "."))
    raise ValueError(f"{name} is {cell[:_MAX_NUMBER_CHARACTERS]!r}, which is not a plain number.")


def _in_range(name: str, value: Decimal) -> Decimal:
    if name == "wavelength_nm":
        correction_factor(float(value))
    else:
        lowest, highest = _RANGES[name]
        if not lowest <= float(value) <= highest:
            raise ValueError(f"{name} is {value}; it must lie from {lowest:g} to {highest:g}.")
    return value
