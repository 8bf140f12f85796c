"""Which row aiter uses for a GEMM, and so what a table covers."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from sweepgate.aiter.families import Entry, Family, fastest
from sweepgate.base.findings import did_you_mean, usage_error

CU_COUNT_OF_GFX = {"gfx950": 256, "gfx1250": 256, "gfx942": 304}
LADDER = tuple(2**power for power in range(16))
Kind = Literal["own", "smaller", "default"]


class Hit(NamedTuple):
    step: Literal["exact", "fine", "coarse"]
    row_m: int


@dataclass(frozen=True)
class Shape:
    """The rows of one N and K on one GPU, with every other key column fixed too."""

    n: int
    k: int
    others: dict[str, str]
    rows: dict[int, Entry]
    exact_only: bool

    def __str__(self) -> str:
        return " ".join([f"{self.n}x{self.k}", *map("=".join, self.others.items())])

    def look_up(self, m: int) -> Hit | None:
        """aiter tries three values of M. It never searches for the nearest row."""
        if m in self.rows:
            return Hit("exact", m)
        if self.exact_only:
            return None
        multiple = 16 if m <= 256 else 32 if m <= 1024 else 64 if m <= 4096 else 128
        if (fine := -(-m // multiple) * multiple) in self.rows:
            return Hit("fine", fine)
        coarse = 8192 if m > 8192 and self.n > 4096 else 1 << (m - 1).bit_length()
        return Hit("coarse", coarse) if coarse in self.rows else None

    def kind(self, m: int) -> Kind:
        """`own` is the row for this M, or for the M that it is padded up to."""
        hit = self.look_up(m)
        return "default" if not hit else "own" if hit.row_m >= m else "smaller"

    def ranges(self, most: int) -> dict[Kind, list[tuple[int, int]]]:
        found: dict[Kind, list[tuple[int, int]]] = {"own": [], "smaller": [], "default": []}
        for kind, run in groupby(range(1, most + 1), self.kind):
            values = list(run)
            found[kind].append((values[0], values[-1]))
        return found


def shapes_of(family: Family, gfx: str, cu_count: int, n: int, k: int, where: dict[str, str]) -> list[Shape]:
    """One for each combination of the other key columns that has rows, or one without rows."""
    names = {name.upper(): name for name in family.key_columns if name.upper() in ("M", "N", "K")}
    if len(names) < 3:
        raise usage_error(f"{family.name} is not looked up by M, N and K", "Name a GEMM family with --family.")
    others = [name for name in family.shape_columns if name not in names.values()]
    for name in where.keys() - set(others):
        raise usage_error(f"`{name}` is no further key column of {family.name}", did_you_mean(name, others, "Drop it."))
    wanted = {"gfx": gfx, "cu_num": str(cu_count), names["N"]: str(n), names["K"]: str(k)} | where
    conditions = [
        (family.key_columns.index(name), value) for name, value in wanted.items() if name in family.key_columns
    ]
    groups: dict[tuple[str, ...], dict[int, Entry]] = {}
    for key, entries in family.entries.items():
        if all(key[index] == value for index, value in conditions):
            fields = dict(zip(family.key_columns, key, strict=True))
            if fields[names["M"]].isdecimal():
                groups.setdefault(tuple(fields.get(name, "0") for name in others), {})[int(fields[names["M"]])] = (
                    fastest(entries)
                )
    exact_only = "B" in others
    found = [Shape(n, k, dict(zip(others, values, strict=True)), rows, exact_only) for values, rows in groups.items()]
    return found or [Shape(n, k, where, {}, exact_only)]
