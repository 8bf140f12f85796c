"""One CSV file, as aiter or a spreadsheet saved it."""

import csv
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from sweepgate.base.findings import Finding, Place
from sweepgate.base.saved_text import SavedText

_HEADER_CELLS = {"m", "n", "k", "us", "cu_num", "gfx", "token"}
_RESAVE = "Save it as UTF-8 CSV with commas, decimal points and nothing but the table."


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass
class Sheet:
    file: str
    saved: SavedText
    columns: list[str] = field(default_factory=list)
    delimiter: str = ","
    rows: list[Row] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @cached_property
    def position(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.columns)}

    def cell(self, row: Row, column: str) -> str | None:
        return row.cells[self.position[column]] if column in self.position else None

    def number(self, row: Row, *columns: str) -> float | None:
        """Of the first of these columns that the file has."""
        text = next((row.cells[self.position[name]] for name in columns if name in self.position), "")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return None

    def unreadable(self, line: int, why: str) -> None:
        if not any(why in finding.message for finding in self.findings):
            self.findings.append(Place(self.file, line).error("aiter-cannot-read", f"aiter would fail: {why}", _RESAVE))

    def malformed(self, line: int, why: str) -> None:
        self.findings.append(Place(self.file, line).error("malformed-row", why, "Correct or remove the row."))


def read_sheet(file: str, data: bytes) -> Sheet:
    sheet = Sheet(file, SavedText.of(data, file))
    lines = sheet.saved.lines
    if sheet.saved.codec != "utf-8":
        sheet.unreadable(1, f"the file is {sheet.saved.codec.upper()}")
    top = next((n for n, line in enumerate(lines[:20]) if _HEADER_CELLS & set(re.split(r'[\s,;"]+', line.lower()))), 0)
    if not any(map(str.strip, lines)):
        sheet.unreadable(1, "the file is empty, without even a header")
        return sheet
    if any(map(str.strip, lines[:top])):
        sheet.unreadable(1, "text stands above the header")
    sheet.delimiter = max(",;\t", key=lines[top].count)
    if sheet.delimiter != ",":
        sheet.unreadable(top + 1, f"cells are separated by {'semicolons' if sheet.delimiter == ';' else 'tabs'}")
    # Line by line, so that a stray quote spoils one row and not the rest of the file.
    header, *body = (_cells(line, sheet.delimiter) for line in lines[top:])
    sheet.columns = [cell.strip() for cell in header]
    if sheet.columns != header:
        sheet.unreadable(top + 1, "column names are padded with spaces")
    for line, cells in enumerate(body, top + 2):
        _add_row(sheet, line, cells)
    return sheet


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.rstrip("\r\n")
    if '"' not in line:
        return line.split(delimiter)
    try:
        return next(csv.reader([line], delimiter=delimiter))
    except csv.Error:
        return [line]


def _add_row(sheet: Sheet, line: int, written: list[str]) -> None:
    cells = [cell.strip() for cell in written]
    if not any(cells):
        if len(cells) > 1:
            sheet.unreadable(line, "a row of empty cells is read as a row of NaNs")
    elif cells[0].startswith(("<<<<<<<", "=======", ">>>>>>>")):
        sheet.malformed(line, "unresolved merge conflict")
    elif len(cells) != len(sheet.columns) or cells == sheet.columns:
        sheet.malformed(
            line,
            "the header is repeated"
            if cells == sheet.columns
            else f"{len(cells)} cells, and the header has {len(sheet.columns)}",
        )
    else:
        # pandas skips spaces around a number, and keeps those around text.
        if cells != written and any(a != b and a[:1].isalpha() for a, b in zip(cells, written, strict=True)):
            sheet.unreadable(line, "text cells are padded with spaces, so they match nothing")
        if "," in (timing := cells[sheet.position["us"]] if "us" in sheet.position else "") and timing[:1].isdigit():
            sheet.unreadable(line, "numbers have decimal commas")
        sheet.rows.append(Row(line, cells))
