"""Reads a table as people save it: CSV, TSV or an Excel workbook, with its header anywhere near
the top."""

import contextlib
import csv
import io
import math
import os
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from dq.errors import InputError

MOST_BYTES = 100_000_000
"""Of a text file, or of a workbook once unpacked."""
MOST_ROWS = 500_000
_HEADER_WITHIN_ROWS = 30
_DELIMITERS = ",;\t|"
_TOTALS = {"total", "totals", "grandtotal", "subtotal", "sum"}

Columns = Mapping[str, Sequence[str]] | Sequence[str]
"""Column names; or each name with the other headings that mean the same, best first."""
_Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    line: int
    """Counted from 1, as an editor or a spreadsheet shows it."""
    cells: Mapping[str, str]
    is_total: bool = False
    """It begins with a word such as Total."""

    def __getitem__(self, column: str) -> str:
        """The cell's text, trimmed; empty if the table lacks that column."""
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    path: Path
    headings: Mapping[str, str]
    """The columns that were asked for and found, each with its heading in the file."""
    other_headings: tuple[str, ...]
    rows: tuple[Row, ...]
    """All but blank rows and repeats of the header."""
    delimiter: str
    """Empty for a workbook."""

    def number(self, row: Row, column: str, whole: bool = False) -> float | None:
        """The cell as a number, such as `1,200.5`, `1.200,5` or `$1 200`; None if it is empty.

        Raises `InputError` for other text, and where nothing settles what `1,200` means: neither
        the table's other numbers, nor that the column holds `whole` numbers.
        """
        text = row[column]
        if isinstance(text, _StoredNumber):
            return float(text)
        if text.casefold() in _NO_VALUE:
            return None
        readings = number_readings(text)
        values = set(readings.values())
        if whole:
            values = {value for value in values if value.is_integer()} or values
        if len(values) == 1:
            return values.pop()
        if values and self._decimal_mark:
            return readings[self._decimal_mark]
        place = f"{self.path}, line {row.line}: {self.headings[column]} is {text!r}"
        if readings:
            raise AmbiguousNumberError(
                f"{place}, which may be {readings[',']:g} or {readings['.']:g}. "
                "Save numbers without thousands separators."
            )
        raise InputError(f"{place}, which is not a number. Correct it or leave it empty.")

    def year(self, row: Row, column: str) -> int | None:
        """The four-digit year, from 1500 on, in a year or a date of any order; None without one."""
        text = re.sub(r"^(\d)[,.\s'\u2019](?=\d{3}\b)", r"\1", row[column])
        match = re.search(r"(?<![\d-])(1[5-9]\d\d|20\d\d)(\d{4})?(?!\d)", re.sub(r"\b-", "/", text))
        return int(match[1]) if match else None

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the table's other written numbers use."""
        texts = (text for row in self.rows for text in row.cells.values())
        readings = (number_readings(text) for text in texts if not isinstance(text, _StoredNumber))
        marks = {next(iter(each)) for each in readings if len(each) == 1}
        if not marks and self.delimiter == ",":
            return "."
        return marks.pop() if len(marks) == 1 else None


class _StoredNumber(str):
    """A workbook's cell that holds a number, not text that looks like one."""


class AmbiguousNumberError(InputError):
    """A number that differs a thousandfold by convention: a fault of the table, not of one row."""


def read_table(path: str | os.PathLike[str], required: Columns, optional: Columns = ()) -> Table:
    """The rows under the first header that has all `required` columns, on any sheet.

    Headings match whatever their case, spacing and punctuation.
    """
    path = Path(path)
    needed = _with_aliases(required)
    wanted = needed | _with_aliases(optional)
    closest: tuple[list[str], list[str]] = (list(needed), [])
    for delimiter, lines in _layouts(path):
        # Split by the wrong delimiter, a sound file can look broken.
        with contextlib.suppress(csv.Error):
            for _, header in islice(lines, _HEADER_WITHIN_ROWS):
                places = _places(header, wanted)
                missing = [name for name in needed if name not in places]
                if not missing:
                    return _table(path, delimiter, header, places, lines)
                if (len(missing), -len(header)) < (len(closest[0]), -len(closest[1])):
                    closest = (missing, header)
    missing, header = closest
    if not header:
        raise InputError(f"{path} is empty. It needs a header with {', '.join(needed)}.")
    names = "; ".join(" or ".join(wanted[name][:2]) for name in missing)
    found = ", ".join(filter(None, header))[:200]
    raise InputError(f"{path} lacks a column: {names}. Add or rename it; found: {found!r}.")


def name_key(name: str) -> str:
    """What spellings of one name share, whatever their case, accents and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def _with_aliases(columns: Columns) -> dict[str, tuple[str, ...]]:
    aliases = columns if isinstance(columns, Mapping) else {}
    return {name: (name, *aliases.get(name, ())) for name in columns}


def _places(header: list[str], wanted: Mapping[str, Sequence[str]]) -> dict[str, int]:
    keys = [name_key(heading) for heading in header]
    places: dict[str, int] = {}
    for name, spellings in wanted.items():
        if key := next((key for key in map(name_key, spellings) if key in keys), None):
            places[name] = keys.index(key)
    return places


def _table(
    path: Path, delimiter: str, header: list[str], places: dict[str, int], lines: _Lines
) -> Table:
    keys = [name_key(heading) for heading in header]
    for place in places.values():
        if keys.count(keys[place]) > 1:
            raise InputError(f"{path} has two columns named {header[place]}. Remove one.")
    try:
        records = list(islice(lines, MOST_ROWS + 1))
    except csv.Error as error:
        raise InputError(f"{path} cannot be read: {error}. Check its quotes.") from error
    if len(records) > MOST_ROWS:
        raise InputError(f"{path} has over {MOST_ROWS:,} rows, the limit. Split it.")
    rows = []
    for line, cells in records:
        if delimiter and any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has columns. "
                f"Put quotes around any value that holds {delimiter!r}."
            )
        if cells != header:
            texts = {name: cells[at] for name, at in places.items() if at < len(cells)}
            rows.append(Row(line, texts, name_key(next(filter(None, cells))) in _TOTALS))
    others = (text for at, text in enumerate(header) if text and at not in places.values())
    headings = {name: header[at] for name, at in places.items()}
    return Table(path, headings, tuple(others), tuple(rows), delimiter)


def _layouts(path: Path) -> Iterator[tuple[str, _Lines]]:
    """Each way to see the file as rows: every sheet of a workbook, or text by every delimiter."""
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm") or zipfile.is_zipfile(path):
            yield from (("", _tidy(enumerate(sheet, 1))) for sheet in _sheets(path))
            return
        if path.suffix.lower() == ".xls":
            raise InputError(f"{path} is in Excel's old format. Save it as .xlsx or CSV UTF-8.")
        _check_size(path, path.stat().st_size)
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text; Excel's plain CSV and Unicode Text are not. "
            "Save it as CSV UTF-8 or .xlsx."
        ) from error
    for delimiter in _DELIMITERS:
        yield delimiter, _tidy(_records(text, delimiter))


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # The closing empty line is a record of its own, unless an open quote has swallowed it.
    lines = [*io.StringIO(text), "\n"]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if cells and reader.line_num == len(lines):
            raise csv.Error(f"line {line} opens a quote that is never closed")
        yield line, cells
        line = reader.line_num + 1


def _sheets(path: Path) -> Iterator[list[tuple[object, ...]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # Some of EM-DAT's workbooks declare their size as A1:A1.
            contents = [list(sheet.values) for sheet in sheets]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable workbook. Save it as .xlsx or CSV.") from error
    yield from contents


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"{path} holds {size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:,.0f} MB. "
            "Remove the rows or columns that are not needed."
        )


def _tidy(lines: Iterable[tuple[int, Sequence[object]]]) -> _Lines:
    for line, values in lines:
        cells = [_text(value) for value in values]
        if any(cells) and not cells[0].startswith("```"):
            yield line, cells


def _text(value: object) -> str:
    if isinstance(value, float):
        return _StoredNumber(int(value) if value.is_integer() else value)
    text = "" if value is None else str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)
    return text.strip()


# East Asian keyboards type these forms of ASCII. NFKC would also turn 10³ into 103.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{2,3}})*[{group}]\d{{3}})([{mark}]\d*)?(e[+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def number_readings(text: str) -> dict[str, float]:
    """The number that `text` is under each decimal mark that makes sense of it."""
    bare = re.sub(r"[\s'\u2019]|us\$|\$|usd", "", text.lower().replace("\u2212", "-"))
    bare, scale = (bare[:-1], 100) if bare.endswith("%") else (bare, 1)
    readings = {}
    for mark, pattern in _NUMBER_BY_DECIMAL_MARK.items():
        if re.match(r"[+-]?[.,]?\d", bare) and pattern.fullmatch(bare):
            value = float(re.sub(rf"[^\de+{mark}-]", "", bare).replace(mark, ".")) / scale
            if math.isfinite(value):
                readings[mark] = value
    return readings
