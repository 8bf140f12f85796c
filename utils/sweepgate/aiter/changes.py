"""What a change does to tables, per architecture and shape."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sweepgate.aiter.architectures import GFX_OF_CU_COUNT, UNKNOWN_GFX
from sweepgate.aiter.families import Entry, Family, Key, fastest

# What the families call the number of tokens.
_M_COLUMNS = ("M", "m", "token")


class Group(NamedTuple):
    """The rows that differ only in M."""

    family: str
    # Such as `gfx950 (256 CUs)`.
    architecture: str
    # Such as `N=7168 K=1024`.
    shape: str


@dataclass
class Changes:
    """How many rows of a group were added, changed and removed."""

    added: int = 0
    changed: int = 0
    removed: int = 0
    # The old time over the new, for each changed row that has both.
    speed_ups: list[float] = field(default_factory=list)


def changes_between(old: list[Family], new: list[Family]) -> dict[Group, Changes]:
    """The groups that differ, in sorted order. A row that only moved to another file is no change."""
    old_groups = _rows_by_group(old)
    new_groups = _rows_by_group(new)
    by_group = {}
    for group in sorted(old_groups.keys() | new_groups.keys()):
        old_rows = old_groups.get(group, {})
        new_rows = new_groups.get(group, {})
        changes = _compare_rows(old_rows, new_rows)
        if changes.added or changes.changed or changes.removed:
            by_group[group] = changes
    return by_group


def _compare_rows(old_rows: dict[str, Entry], new_rows: dict[str, Entry]) -> Changes:
    changes = Changes()
    changes.added = len(new_rows.keys() - old_rows.keys())
    for m, old in old_rows.items():
        new = new_rows.get(m)
        if new is None:
            changes.removed += 1
        elif _differ(old, new):
            changes.changed += 1
            if old.microseconds and new.microseconds:
                changes.speed_ups.append(old.microseconds / new.microseconds)
    return changes


def _differ(old: Entry, new: Entry) -> bool:
    """Only the columns that both files have count, so a column that is added or dropped changes no row."""
    for column, old_cell in zip(old.sheet.columns, old.row.cells, strict=True):
        new_cell = new.sheet.cell(new.row, column)
        if new_cell is not None and new_cell != old_cell:
            return True
    return False


def _rows_by_group(families: list[Family]) -> dict[Group, dict[str, Entry]]:
    """The rows of each group by their M. Among duplicates, the fastest stands for all."""
    groups: dict[Group, dict[str, Entry]] = {}
    for family in families:
        for key, entries in family.entries.items():
            group, m = _group_and_m(family, key)
            rows = groups.setdefault(group, {})
            rows[m] = fastest(entries)
    return groups


def _group_and_m(family: Family, key: Key) -> tuple[Group, str]:
    cells = family.key_cells(key)

    # A table that gains the `gfx` column keeps its groups, because without one `cu_num` implies it.
    cu_count = cells.pop("cu_num", "")
    implied_gfx = GFX_OF_CU_COUNT.get(cu_count, UNKNOWN_GFX)
    architecture = cells.pop("gfx", implied_gfx)
    if cu_count:
        architecture = f"{architecture} ({cu_count} CUs)".strip()

    m = ""
    for column in _M_COLUMNS:
        if column in cells:
            m = cells.pop(column)
            break

    shape = " ".join(f"{column}={cell}" for column, cell in cells.items())
    return Group(family.name, architecture, shape), m
