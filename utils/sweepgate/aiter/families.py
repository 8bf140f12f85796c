"""A family: the files that aiter merges into one table, and the columns that identify a row."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from sweepgate.aiter.sheet import Row, Sheet, read_sheet
from sweepgate.base.findings import did_you_mean, usage_error
from sweepgate.base.git import Git

USUAL_FAMILY = "a8w8_blockscale_bpreshuffle_tuned_gemm"
GFX_OF_CU_COUNT = {"256": "gfx950", "80": "gfx942", "304": "gfx942"}
_WITHOUT_BASE_FILE = ("batched_gemm_a8w8_blockscale_mxscale_tuned",)
_FIRST_RESULT_COLUMNS = {"libtype", "kernelId", "solidx", "splitK", "us", "kernelName"}
Key = tuple[str, ...]


class Entry(NamedTuple):
    sheet: Sheet
    row: Row

    @property
    def place(self) -> str:
        return f"{self.sheet.file}:{self.row.line}"

    @property
    def us(self) -> float | None:
        """Real tables hold 0 or less for a kernel that was never timed."""
        value = self.sheet.number(self.row, "us")
        return value if value and 0 < value < float("inf") else None


@cache
def _as_pandas_reads(cell: str) -> str:
    if re.fullmatch(r"\d+(\.0{1,2})?", cell):
        return str(int(cell.partition(".")[0]))
    return cell.title() if cell.lower() in ("true", "false") else cell


@dataclass
class Family:
    name: str
    # In aiter's order: the base file first.
    sheets: list[Sheet]
    # The header of the untuned file. Without that file aiter does not look for duplicates.
    untuned_columns: list[str] | None

    @cached_property
    def shape_columns(self) -> list[str]:
        columns = self.untuned_columns or next((sheet.columns for sheet in self.sheets if sheet.columns), [])
        end = next((index for index, name in enumerate(columns) if name in _FIRST_RESULT_COLUMNS), len(columns))
        return [name for name in columns[:end] if name and name not in ("gfx", "cu_num", "_tag")]

    @cached_property
    def key_columns(self) -> list[str]:
        present = {name for sheet in self.sheets for name in sheet.columns}
        return [name for name in ("gfx", "cu_num", *self.shape_columns, "_tag") if name in present]

    def keyed(self, sheet: Sheet) -> Iterator[tuple[Key, Entry]]:
        """A missing column reads as 0, and a missing `gfx` follows from `cu_num`."""
        width = len(sheet.columns)
        pick = itemgetter(*(sheet.position.get(name, width + (name == "gfx")) for name in self.key_columns), width)
        for row in sheet.rows:
            cells = pick([*row.cells, "0", GFX_OF_CU_COUNT.get(_as_pandas_reads(sheet.cell(row, "cu_num") or ""), "?")])
            yield tuple(map(_as_pandas_reads, cells[:-1])), Entry(sheet, row)

    @cached_property
    def entries(self) -> dict[Key, list[Entry]]:
        found: dict[Key, list[Entry]] = {}
        for sheet in self.sheets if self.key_columns else ():
            for key, entry in self.keyed(sheet):
                found.setdefault(key, []).append(entry)
        return found

    def describe(self, key: Key) -> str:
        return " ".join(f"{name}={value}" for name, value in zip(self.key_columns, key, strict=True))


def fastest(entries: list[Entry]) -> Entry:
    return min(entries, key=lambda entry: entry.us or float("inf"))


def families_in(folder: Path) -> list[Family]:
    if folder.resolve().name == "model_configs":
        raise usage_error(
            f"{folder} holds only part of each table", f"Name the folder above, {folder.resolve().parent}."
        )
    names = [
        path.relative_to(folder).as_posix()
        for pattern in ("*.csv", "model_configs/*.csv")
        for path in folder.glob(pattern)
    ]
    if found := _families(folder, names, lambda name: (folder / name).read_bytes()):
        return found
    inside = (
        next((f" Try {path.parent}." for path in folder.glob("**/configs/*tuned*.csv")), "") if folder.is_dir() else ""
    )
    raise usage_error(f"{folder} holds no tuned table", f"Name aiter's `configs` folder.{inside}")


def families_at(folder: Path, base_ref: str) -> list[Family]:
    """As they were where the checkout left `base_ref`."""
    git = Git.around(folder)
    commit, inside = git.merge_base(base_ref, git.commit("HEAD")), folder.resolve().relative_to(git.root)
    paths = (Path(path) for path in git.files(commit) if path.endswith(".csv"))
    names = [path.relative_to(inside).as_posix() for path in paths if path.parent in (inside, inside / "model_configs")]
    return _families(folder, names, lambda name: git.read(commit, (inside / name).as_posix()) or b"")


def _families(folder: Path, names: Iterable[str], read: Callable[[str], bytes]) -> list[Family]:
    names = sorted(names, key=lambda name: ("/" in name, name))
    tuned = [name for name in names if "tuned" in Path(name).name and "untuned" not in Path(name).name]
    sheet = cache(lambda name: read_sheet(str(folder / name), read(name)))
    known = [name.removesuffix(".csv") for name in tuned if "/" not in name]
    known += [
        family
        for name in names
        if "/" not in name and "untuned" in name and (family := name[:-4].replace("untuned", "tuned")) not in known
    ]
    known += [family for family in _WITHOUT_BASE_FILE if family not in known]
    known += [Path(name).stem for name in tuned if not any(family in name for family in known)]
    found = []
    for family in known:
        members = [name for name in tuned if name == f"{family}.csv" or ("/" in name and family in Path(name).name)]
        untuned = "untuned".join(family.rsplit("tuned", 1)) + ".csv"
        if members:
            found.append(
                Family(family, list(map(sheet, members)), sheet(untuned).columns if untuned in names else None)
            )
    return found


def choose_family(families: list[Family], name: str | None) -> Family:
    by_name = {family.name: family for family in families}
    wanted = name or (families[0].name if len(families) == 1 else USUAL_FAMILY)
    if wanted not in by_name:
        raise usage_error(
            f"there is no family {wanted}", did_you_mean(wanted, by_name, f"Pass --family: {', '.join(by_name)}.")
        )
    return by_name[wanted]
