"""Finds the faults in tables."""

from collections.abc import Iterator

from sweepgate.aiter.families import Entry, Family, Key, fastest
from sweepgate.aiter.sheet import Row, Sheet, malformed_row
from sweepgate.base.findings import Finding, Place

# The tuner's own default.
MAX_ERROR_RATIO = 0.05
# The columns that must hold a whole number above 0.
_SIZE_COLUMNS = {"cu_num", "B", "M", "N", "K", "b", "m", "n", "k"}


def check_families(families: list[Family], max_error: float) -> list[Finding]:
    """Every fault once, even of a file that is in two families. `max_error` is the highest error ratio that passes."""
    findings: list[Finding] = []
    for family in families:
        for sheet in family.sheets:
            findings += sheet_faults(family, sheet, max_error)
        for key, entries in family.duplicates.items():
            findings.append(_duplicate_fault(family, key, entries))
    return list(dict.fromkeys(findings))


def sheet_faults(family: Family, sheet: Sheet, max_error: float) -> Iterator[Finding]:
    """The faults that one file has by itself, as a table of this family."""
    yield from sheet.findings
    if sheet.rows:
        yield from _header_faults(family, sheet)

    size_columns = {name: index for name, index in sheet.position.items() if name in _SIZE_COLUMNS}
    # The bf16 tables have their own spelling.
    error_column = "errRatio" if "errRatio" in sheet.position else "err_ratio"
    for row in sheet.rows:
        bad_cells = _bad_cells(sheet, row, size_columns)
        if bad_cells:
            yield malformed_row(Place(sheet.file, row.line), "; ".join(bad_cells))
            continue
        error_ratio = sheet.number(row, error_column)
        if error_ratio is not None and error_ratio > max_error:
            message = f"the kernel's error ratio is {error_ratio:g}, over the limit of {max_error:g}"
            yield Place(sheet.file, row.line).warning("error-ratio", message, "Tune this shape again.")


def _header_faults(family: Family, sheet: Sheet) -> Iterator[Finding]:
    header = Place(sheet.file, 1)
    lacking = [name for name in family.shape_columns if name in _SIZE_COLUMNS and name not in sheet.columns]
    if lacking:
        message = f"the header lacks {', '.join(lacking)}, so aiter fills in 0 and no row matches"
        yield header.error("malformed-row", message, "Add the column.")

    if set(sheet.columns) <= set(family.shape_columns):
        message = "the rows name shapes but no kernel, like a tuner's input"
        yield header.error("malformed-row", message, "Use the tuner's output.")


def _bad_cells(sheet: Sheet, row: Row, size_columns: dict[str, int]) -> list[str]:
    """A phrase for each size or timing of a row that is no number. An empty timing is fine."""
    phrases = []
    for name, index in size_columns.items():
        cell = row.cells[index]
        if not _is_size(cell):
            phrases.append(f"{name} is `{cell}`, not a whole number above 0")

    timing = sheet.cell(row, "us")
    if timing and sheet.number(row, "us") is None:
        phrases.append(f"us is `{timing}`, not a number")
    return phrases


def _is_size(cell: str) -> bool:
    digits = cell.removesuffix(".0")
    return digits.isdecimal() and digits[0] != "0"


def _duplicate_fault(family: Family, key: Key, entries: list[Entry]) -> Finding:
    """The finding for a key that has several rows. It stands at the last of them."""
    rows = " and ".join(_place_and_time(entry) for entry in entries)
    message = f"{family.describe(key)} is in {rows}"
    remedy = f"Keep {fastest(entries).place}. `--fix` removes the others."
    last = entries[-1]
    place = Place(last.sheet.file, last.row.line)
    if _aiter_tolerates(family, entries):
        return place.warning("duplicate-shape", message, remedy)
    return place.error("duplicate-shape", message, remedy)


def _place_and_time(entry: Entry) -> str:
    if entry.microseconds is None:
        return f"{entry.place} (not timed)"
    return f"{entry.place} ({entry.microseconds:g} us)"


def _aiter_tolerates(family: Family, duplicates: list[Entry]) -> bool:
    """aiter lets duplicates pass when it has no key to check by, and it drops the equal rows of a lone file."""
    if not family.untuned_columns:
        return True
    if len(family.sheets) > 1:
        return False
    first = duplicates[0]
    return all(entry.row.cells == first.row.cells for entry in duplicates)
