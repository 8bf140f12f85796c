"""The tuner's input, and the merging of its output."""

import csv
import io
import shlex
from collections.abc import Sequence
from pathlib import Path

from sweepgate.aiter.checking import sheet_faults
from sweepgate.aiter.families import GFX_OF_CU_COUNT, Entry, Family, Key
from sweepgate.aiter.lookup import Shape
from sweepgate.aiter.sheet import Sheet, read_sheet
from sweepgate.base.files import write_atomically
from sweepgate.base.findings import Finding, InputError, Place, usage_error

_BLOCKSCALE_TUNER = "csrc/ck_gemm_a8w8_blockscale/gemm_a8w8_blockscale_tune.py"


def _as_csv(rows: Sequence[Sequence[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def untuned(family: Family, shapes: Sequence[Shape], ladder: Sequence[int]) -> tuple[str, int]:
    """The tuner's input and its number of rows. The tuner looks at no sibling file, so this must."""
    rows = []
    for shape in shapes:
        known = {"N": shape.n, "K": shape.k, "n": shape.n, "k": shape.k} | shape.others
        if unknown := [name for name in family.shape_columns if name not in known and name.upper() != "M"]:
            raise usage_error(
                f"the tuner also needs {', '.join(unknown)} for {shape}", f"Pass --where {unknown[0]}=VALUE."
            )
        rows += [
            [known.get(name, m) for name in family.shape_columns] for m in sorted(set(ladder)) if shape.kind(m) != "own"
        ]
    return _as_csv([family.shape_columns, *rows]), len(rows)


def tuner_command(family: Family, source: Path, target: Path) -> str:
    blockscale = family.name.startswith("a8w8_blockscale")
    words = [
        "python3",
        _BLOCKSCALE_TUNER if blockscale else f"TUNER_OF_{family.name}",
        "-i",
        str(source),
        "-o",
        str(target),
    ]
    return shlex.join(words + ["--preshuffle"] * (blockscale and "bpreshuffle" in family.name))


def merge(family: Family, tuned: Sheet, target: Path, most_error: float) -> int:
    """Append the tuner's rows to a file, all or none. Returns how many were new."""
    sheet = next((sheet for sheet in family.sheets if Path(sheet.file).resolve() == target.resolve()), None)
    sheet = sheet or read_sheet(str(target), _as_csv([tuned.columns]).encode())
    faults = [f for f in sheet_faults(family, tuned, most_error) if f.rule != "aiter-cannot-read"]
    faults = faults or _column_faults(tuned, sheet)
    joined = Family(family.name, [*family.sheets, tuned], family.untuned_columns)
    new = []
    for key, entry in joined.keyed(tuned) if not faults else ():
        twins = joined.entries[key]
        if twins[0].sheet is sheet and _cells(entry, sheet) == twins[0].row.cells:
            continue  # merged before
        faults += _row_faults(joined, key, entry, twins[0])
        new.append(_cells(entry, sheet))
    if faults:
        raise InputError(*(Place(f.file, f.line).error(f.rule, f.message, f.remedy) for f in faults))
    if new:
        write_atomically(target, bytes(sheet.saved.appended(_as_csv(new, sheet.delimiter))))
    return len(new)


def _cells(entry: Entry, target: Sheet) -> list[str]:
    def cell(name: str) -> str:
        text = entry.sheet.cell(entry.row, name) or ""
        # A spreadsheet's decimal comma must not reach aiter.
        return text.replace(",", ".") if entry.sheet.number(entry.row, name) is not None else text

    return list(map(cell, target.columns))


def _column_faults(tuned: Sheet, target: Sheet) -> list[Finding]:
    # A file without `gfx` can take rows whose `cu_num` implies it.
    implied = all(tuned.cell(row, "gfx") == GFX_OF_CU_COUNT.get(tuned.cell(row, "cu_num") or "") for row in tuned.rows)
    differing = set(target.columns) ^ set(tuned.columns)
    if differing - ({"gfx"} if implied else set()):
        message = f"only one of this file and {target.file} has the columns {', '.join(sorted(differing))}"
        return [Place(tuned.file, 1).error("malformed-row", message, "Merge into a new file.")]
    return []


def _row_faults(family: Family, key: Key, entry: Entry, first: Entry) -> list[Finding]:
    place = Place(entry.sheet.file, entry.row.line)
    if first.row is not entry.row:
        message = f"{family.describe(key)} ({entry.us} us) would collide with {first.place} ({first.us} us)"
        return [place.error("duplicate-shape", message, "Remove the slower of the two rows. Nothing was merged.")]
    if (entry.sheet.number(entry.row, "us") or 0) < 0 or entry.sheet.cell(entry.row, "us") in ("inf", "nan"):
        return [place.error("malformed-row", "the tuner found no kernel for this shape", "Remove the row.")]
    return []
