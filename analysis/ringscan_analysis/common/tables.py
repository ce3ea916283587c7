"""Spreadsheets in, as people save them; tidy CSV out.

    table = read_table(path, required=["subject", "image"], aliases={"patient": "subject"})
    subjects = table.identifiers("subject")
    for row in table.rows:
        row.file("image"), row.number("pixel_mm"), row.choice("side", {"l": "left"})

Columns go by `column_name`, so `Pixel (mm)` is pixel_mm. An absent column reads as empty. Each
error names the file and the line.
"""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ringscan_analysis.common.sheets import BAD_QUOTE, NO_VALUE, Cell, Sheet, sheets_of
from ringscan_analysis.errors import AnalysisError
from ringscan_storage.cell_text import as_text
from ringscan_storage.files import replace_file

T = TypeVar("T")

MAX_ROWS = 100_000
_MAX_HEADER_LINE = 100
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-", "–", "unknown", "not available"}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '\u2019])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?", re.ASCII)


def column_name(heading: str) -> str:
    """Lower case, with one underscore for whatever lies between words."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", heading).casefold()))


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: Mapping[str, Cell]
    decimal_mark: str | None

    def error(self, cause: str) -> AnalysisError:
        return AnalysisError(f"{self.path.name}, line {self.line}: {cause}")

    def text(self, column: str, *, required: bool = False) -> str:
        """Trimmed, and less the apostrophe that keeps a cell text."""
        cell = self.cells.get(column, "")
        text = cell.removeprefix("'") if isinstance(cell, str) else f"{cell:.15g}"
        if "\ufffd" in text:
            raise self.error(f"{column} is not UTF-8 text. Save the file as CSV UTF-8 or as xlsx.")
        if text == NO_VALUE:
            raise self.error(f"{column} is a formula with no result. Open and save the workbook.")
        if required and not text:
            raise self.error(f"{column} is empty.")
        return text

    def is_missing(self, column: str) -> bool:
        """Empty, or marked as missing: NA, N/A, NaN, ?, -, unknown, not available."""
        return self.text(column).casefold() in _MISSING

    def number(self, column: str) -> float | None:
        """Finite, or None if missing. The column's own unit may follow: `12 mm` in size_mm."""
        if isinstance(cell := self.cells.get(column), float):
            return cell
        if self.is_missing(column):
            return None
        text = re.sub(r"\s", " ", self.text(column)).replace("−", "-")
        if "_" in column:
            text = text.casefold().removesuffix(column.rpartition("_")[2]).rstrip()
        unclear = _DECIMAL_OR_THOUSANDS.fullmatch(text)
        if unclear and unclear[1] != self.decimal_mark:
            raise self.error(
                f"{column} is {text!r}, which could be a decimal or mean "
                f"{text.replace(unclear[1], '')}. Use one decimal mark throughout, and no "
                "thousands separator."
            )
        if not unclear and len(text) < 40 and (grouped := _GROUPED.fullmatch(text)):
            text = text.replace(grouped[1], "")
        if _is_number(text) and math.isfinite(value := float(text.replace(",", "."))):
            return value
        raise self.error(f"{column} is {self.text(column)[:40]!r}, which is not a plain number.")

    def choice(self, column: str, meanings: Mapping[str, T]) -> T | None:
        """What the cell means, or None if missing. Keys are spelled as `column_name` gives them."""
        text = re.sub(r"(?<=\d)[.,]0+$", "", self.text(column))  # Scripts write 1 as 1.0.
        if column_name(text) in meanings and not re.match(r"[-−]\d", text):
            return meanings[column_name(text)]
        if self.is_missing(column):
            return None
        raise self.error(f"{column} is {text[:40]!r}. It must be one of: {', '.join(meanings)}.")

    def file(self, column: str) -> Path | None:
        """A file or folder that exists, from the spreadsheet's folder. None if missing."""
        if self.is_missing(column):
            return None
        path = self.path.absolute().parent / self.text(column).strip('"').replace("\\", "/")
        try:
            path.stat()
        except OSError as error:
            raise self.error(f"{column} {path} cannot be read: {error.strerror}.") from None
        return path


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    rows: list[Row]

    def numbers(self, column: str) -> NDArray[np.float64]:
        """NaN where missing."""
        return np.array([row.number(column) for row in self.rows], dtype=np.float64)

    def identifiers(self, column: str) -> list[str]:
        """None is empty. `s01` takes the spelling of an earlier `S01`: she is one subject."""
        spellings: dict[str, str] = {}
        found = []
        for row in self.rows:
            text = " ".join(unicodedata.normalize("NFC", row.text(column, required=True)).split())
            first = spellings.setdefault(re.sub(r"(?<!\d)0+(?=\d)", "", text.casefold()), text)
            if first.casefold() != text.casefold():
                raise row.error(
                    f"{column} {text!r} may be the same as {first!r}. Spell it one way."
                )
            found.append(first)
        return found


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Table:
    """CSV or xlsx. The header is the first line that names every `required` column (one or more).

    `aliases` gives the column's name for each other name that it may go by.
    """
    found, nearest = [], list[str]()
    for sheet in sheets_of(path):
        for line, cells in islice(sheet.rows, _MAX_HEADER_LINE):
            names = _names(cells, aliases or {})
            if set(required) <= set(names):
                found.append((sheet, line, names))
                break
            nearest = max(nearest, names, key=lambda row: len({*required} & {*row}))
    if not found:
        missing = " or ".join(name for name in required if name not in nearest)
        others = f" Its columns are: {', '.join(filter(None, nearest[:30]))}." if nearest else ""
        raise AnalysisError(f"{path.name} has no column {missing}.{others}")
    if len(found) > 1 and found[0][0].name is not None:
        titles = " and ".join(repr(sheet.name) for sheet, _, _ in found)
        raise AnalysisError(f"{path.name}: sheets {titles} each hold such a table. Keep one.")
    sheet, line, names = max(found, key=lambda header: len(header[2]))
    return _table(path, sheet, line, names, aliases or {})


def write_table(
    path: Path, rows: Iterable[Mapping[str, object]], columns: Sequence[str] = ()
) -> None:
    """Whole or not at all, and private. No text can run as a formula. None and NaN are empty.

    `columns` come first, then the rows' other keys. For pandas, pass `frame.to_dict("records")`.
    """
    rows = list(rows)
    names = list(dict.fromkeys([*columns, *(name for row in rows for name in row)]))
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # So that no semicolon splits a cell.
    writer.writerow(map(as_text, names))
    writer.writerows([_written(row.get(name)) for name in names] for row in rows)
    # Excel needs the mark to see UTF-8, and some scripts trip over it, so ASCII goes without.
    content = text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)
    except OSError as error:
        raise AnalysisError(f"{path} cannot be written: {error.strerror}.") from None


def _written(value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, int | float) else as_text(str(value))


def _is_number(text: str) -> bool:
    return len(text) < 40 and bool(_NUMBER.fullmatch(text))


def _names(cells: list[Cell], aliases: Mapping[str, str]) -> list[str]:
    names = [column_name(str(cell)) for cell in cells]
    return [aliases.get(name, name) for name in names]


def _table(
    path: Path, sheet: Sheet, header_line: int, names: list[str], aliases: Mapping[str, str]
) -> Table:
    columns = [name for name in names if name]
    if len(set(columns)) < len(columns):
        twice = next(name for at, name in enumerate(columns) if name in columns[:at])
        raise AnalysisError(f"{path.name}, line {header_line}: two columns mean {twice}.")
    width = names.index(columns[-1]) + 1
    records: list[tuple[int, dict[str, Cell]]] = []
    for line, raw in sheet.rows:
        if raw == [BAD_QUOTE]:
            raise AnalysisError(f"{path.name}, line {line}: a quote is out of place.")
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in raw]
        filled = [cell for cell in cells if cell != ""]
        if not filled or (len(filled) == 1 and str(cells[0]).startswith("# ")):
            continue
        if _names(cells[:1], aliases) == names[:1] and _names(cells, aliases) == names:
            continue  # Files joined end to end repeat the header.
        if sheet.name is None and any(cells[width:]):
            raise AnalysisError(
                f"{path.name}, line {line}: there are more values than columns. If its numbers "
                "have commas, separate the columns with semicolons."
            )
        if len(records) == MAX_ROWS:
            raise AnalysisError(f"{path.name} has more than {MAX_ROWS} rows.")
        records.append((line, dict(zip(names, cells, strict=False))))
    if not records:
        raise AnalysisError(f"{path.name} has no rows below its header on line {header_line}.")
    marks = {
        "," if "," in cell else "."
        for _, record in records
        for cell in record.values()
        if isinstance(cell, str) and ("," in cell or "." in cell)
        if _is_number(cell) and not _DECIMAL_OR_THOUSANDS.fullmatch(cell)
    } or {sheet.decimal_mark}
    mark = marks.pop() if len(marks) == 1 else None
    return Table(path, columns, [Row(path, line, record, mark) for line, record in records])
