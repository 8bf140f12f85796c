"""Faults in tables, and the removal of duplicate rows."""

from collections.abc import Iterator
from pathlib import Path

from sweepgate.aiter.families import Entry, Family, fastest
from sweepgate.aiter.sheet import Sheet
from sweepgate.base.files import write_atomically
from sweepgate.base.findings import Finding, Place

MOST_ERROR_RATIO = 0.05
_WHOLE_NUMBERS = {"cu_num", "B", "M", "N", "K", "b", "m", "n", "k"}


def check_family(family: Family, most_error: float = MOST_ERROR_RATIO) -> Iterator[Finding]:
    for sheet in family.sheets:
        yield from sheet_faults(family, sheet, most_error)
    for key, entries in family.entries.items():
        if len(entries) > 1:
            rows = " and ".join(f"{e.place} ({f'{e.us:g} us' if e.us else 'not timed'})" for e in entries)
            place = Place(entries[-1].sheet.file, entries[-1].row.line)
            remedy = f"Keep {fastest(entries).place}. `--fix` removes the others."
            finding = place.error("duplicate-shape", f"{family.describe(key)} is in {rows}", remedy)
            # aiter lets these pass: it has no key to check by, or it drops equal rows of a lone file.
            equal = len(family.sheets) == 1 and all(entry.row.cells == entries[0].row.cells for entry in entries)
            yield finding.as_warning() if equal or not family.untuned_columns else finding


def sheet_faults(family: Family, sheet: Sheet, most_error: float) -> Iterator[Finding]:
    yield from sheet.findings
    if sheet.rows and (
        lacking := [name for name in family.shape_columns if name in _WHOLE_NUMBERS - set(sheet.columns)]
    ):
        message = f"the header lacks {', '.join(lacking)}, so aiter fills in 0 and no row matches"
        yield Place(sheet.file, 1).error("malformed-row", message, "Add the column.")
    if sheet.rows and set(sheet.columns) <= set(family.shape_columns):
        message = "the rows name shapes but no kernel, like a tuner's input"
        yield Place(sheet.file, 1).error("malformed-row", message, "Use the tuner's output.")
    sizes = [(name, index) for name, index in sheet.position.items() if name in _WHOLE_NUMBERS]
    for row in sheet.rows:
        faults = [
            f"{name} is `{row.cells[at]}`, not a whole number above 0"
            for name, at in sizes
            if not _is_size(row.cells[at])
        ]
        if sheet.cell(row, "us") and sheet.number(row, "us") is None:
            faults.append(f"us is `{sheet.cell(row, 'us')}`, not a number")
        if faults:
            yield Place(sheet.file, row.line).error("malformed-row", "; ".join(faults), "Correct or remove the row.")
        elif (error := sheet.number(row, "errRatio", "err_ratio") or 0) > most_error:
            message = f"the kernel's error ratio is {error:g}, over the limit of {most_error:g}"
            yield Place(sheet.file, row.line).warning("error-ratio", message, "Tune this shape again.")


def _is_size(cell: str) -> bool:
    digits = cell.removesuffix(".0")
    return digits.isdecimal() and digits[0] != "0"


def remove_duplicates(families: list[Family]) -> list[Entry]:
    """Keep the fastest row of each key, and every other byte. Returns the removed rows."""
    groups = (entries for family in families for entries in family.entries.values() if len(entries) > 1)
    slower = [entry for entries in groups for entry in entries if entry is not fastest(entries)]
    for sheet in {entry.sheet.file: entry.sheet for entry in slower}.values():
        gone = {entry.row.line for entry in slower if entry.sheet is sheet}
        kept = "".join(line for number, line in enumerate(sheet.saved.lines, 1) if number not in gone)
        write_atomically(Path(sheet.file), bytes(sheet.saved.with_text(kept)))
    return slower
