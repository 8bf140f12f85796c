"""Adds a tuner's output to one of a family's files."""

from dataclasses import replace
from pathlib import Path

from sweepgate.aiter.architectures import GFX_OF_CU_COUNT
from sweepgate.aiter.checking import sheet_faults
from sweepgate.aiter.families import Entry, Family, Key
from sweepgate.aiter.folder import MODEL_FOLDER
from sweepgate.aiter.sheet import CANNOT_READ_RULE, Row, Sheet, as_csv, read_sheet
from sweepgate.base.files import write_atomically
from sweepgate.base.findings import Finding, InputError, Place, usage_error


def family_of_file(families: list[Family], file: Path) -> str | None:
    """The name of the family that a file's name holds. One name can be part of another, so the longest wins."""
    names = [family.name for family in families if family.name in file.name]
    return max(names, key=len, default=None)


def model_file(folder: Path, family: Family, model: str) -> Path:
    """The file with a model's rows. aiter has both orders of the two names, and a new file gets the model's first."""
    model_first = f"{model}_{family.name}"
    model_last = f"{family.name}_{model}"
    for path in (folder / MODEL_FOLDER).glob("*.csv"):
        if path.stem in (model_first, model_last):
            return path
    return folder / MODEL_FOLDER / f"{model_first}.csv"


def require_read_by_aiter(folder: Path, family: Family, target: Path) -> None:
    """Refuse a file that is neither the family's base file nor one of its model files."""
    base_file = folder / f"{family.name}.csv"
    if target.resolve() == base_file.resolve():
        return

    model_folder = folder / MODEL_FOLDER
    in_model_folder = target.resolve().parent == model_folder.resolve()
    named_as_member = family.name in target.name and "untuned" not in target.name
    if in_model_folder and named_as_member and target.suffix == ".csv":
        return
    raise usage_error(f"aiter would not read {target}", f"Name a file like {model_folder}/MODEL_{family.name}.csv.")


def merge(family: Family, tuned: Sheet, target: Path, max_error: float) -> int:
    """Append the rows of `tuned` to the file `target`, and return how many were new.

    One bad row stops all of them. Rows that the target has already are skipped, so merging twice does no harm.
    """
    target_sheet = _target_sheet(family, tuned, target)
    _refuse(_content_faults(family, tuned, max_error))
    _refuse(_column_faults(tuned, target_sheet))

    new_rows = _new_rows(family, tuned, target_sheet)
    if new_rows:
        addition = as_csv(new_rows, target_sheet.delimiter)
        write_atomically(target, bytes(target_sheet.saved.appended(addition)))
    return len(new_rows)


def _target_sheet(family: Family, tuned: Sheet, target: Path) -> Sheet:
    """The family's sheet at that path, or a new one with the header of the tuner's output."""
    for sheet in family.sheets:
        if Path(sheet.file).resolve() == target.resolve():
            return sheet
    header = as_csv([tuned.columns])
    return read_sheet(str(target), header.encode())


def _refuse(faults: list[Finding]) -> None:
    """Stop the merge if there is any fault. What `check` only warns of is an error here."""
    errors = [replace(fault, severity="error") for fault in faults]
    if errors:
        raise InputError(*errors)


def _content_faults(family: Family, tuned: Sheet, max_error: float) -> list[Finding]:
    """It does not matter whether aiter could read the tuner's output, because its rows are written anew."""
    faults = sheet_faults(family, tuned, max_error)
    return [fault for fault in faults if fault.rule != CANNOT_READ_RULE]


def _column_faults(tuned: Sheet, target: Sheet) -> list[Finding]:
    differing = set(target.columns) ^ set(tuned.columns)
    if not differing:
        return []
    # A file without `gfx` can take rows whose `cu_num` implies it.
    if differing == {"gfx"} and _cu_counts_imply_gfx(tuned):
        return []
    message = f"only one of this file and {target.file} has the columns {', '.join(sorted(differing))}"
    return [Place(tuned.file, 1).error("malformed-row", message, "Merge into a new file.")]


def _cu_counts_imply_gfx(sheet: Sheet) -> bool:
    for row in sheet.rows:
        cu_count = sheet.cell(row, "cu_num") or ""
        if sheet.cell(row, "gfx") != GFX_OF_CU_COUNT.get(cu_count):
            return False
    return True


def _new_rows(family: Family, tuned: Sheet, target: Sheet) -> list[list[str]]:
    """The tuner's rows that the target lacks, in the target's columns. Refuses them if one cannot be added."""
    merged = Family(family.name, [*family.sheets, tuned], family.untuned_columns)
    new_rows = []
    faults = []
    for key, row in merged.keyed_rows(tuned):
        cells = _cells_in_columns(tuned, row, target.columns)
        # The tuner's output comes last, so this is the row itself unless another has its key.
        first = merged.entries[key][0]
        merged_before = first.sheet is target and first.row.cells == cells
        if merged_before:
            continue
        if first.row is not row:
            faults.append(_collision(merged, key, Entry(tuned, row), first))
        elif _tuning_failed(tuned, row):
            place = Place(tuned.file, row.line)
            faults.append(place.error("malformed-row", "the tuner found no kernel for this shape", "Remove the row."))
        else:
            new_rows.append(cells)
    _refuse(faults)
    return new_rows


def _cells_in_columns(sheet: Sheet, row: Row, columns: list[str]) -> list[str]:
    cells = []
    for column in columns:
        cell = sheet.cell(row, column) or ""
        # A spreadsheet's decimal comma must not reach aiter.
        if sheet.number(row, column) is not None:
            cell = cell.replace(",", ".")
        cells.append(cell)
    return cells


def _collision(family: Family, key: Key, new: Entry, existing: Entry) -> Finding:
    new_row = f"{family.describe(key)} ({new.microseconds} us)"
    existing_row = f"{existing.place} ({existing.microseconds} us)"
    return Place(new.sheet.file, new.row.line).error(
        "duplicate-shape",
        f"{new_row} would collide with {existing_row}",
        "Remove the slower of the two rows. Nothing was merged.",
    )


def _tuning_failed(sheet: Sheet, row: Row) -> bool:
    """Whether a row's time is one of the tuner's marks for a shape without a kernel."""
    if sheet.cell(row, "us") in ("inf", "nan"):
        return True
    timing = sheet.number(row, "us")
    return timing is not None and timing < 0
