"""What a change does to tables, per architecture and shape."""

from collections import Counter
from statistics import geometric_mean

from sweepgate.aiter.families import GFX_OF_CU_COUNT, Entry, Family, fastest
from sweepgate.render.tables import Table

Rows = dict[tuple[tuple[str, str, str], str], Entry]


def summarise(old: list[Family], new: list[Family]) -> Table:
    """A row that only moved to another file is no change."""
    before, after = _rows(old), _rows(new)
    counts: dict[tuple[str, str, str], Counter[str]] = {}
    speed_ups: dict[tuple[str, str, str], list[float]] = {}
    for key in {**before, **after}:
        was, now = before.get(key), after.get(key)
        if (
            was
            and now
            and all(
                now.sheet.cell(now.row, n) in (cell, None)
                for n, cell in zip(was.sheet.columns, was.row.cells, strict=True)
            )
        ):
            continue
        counts.setdefault(key[0], Counter())["changed" if was and now else "added" if now else "removed"] += 1
        if was and now and was.us and now.us:
            speed_ups.setdefault(key[0], []).append(was.us / now.us)

    def speed_up(ratios: list[float]) -> str:
        spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
        return f"{geometric_mean(ratios):.2f}x{spread}" if ratios else "-"

    rows = [
        (*group, *(str(tally[kind]) for kind in ("added", "changed", "removed")), speed_up(speed_ups.get(group, [])))
        for group, tally in sorted(counts.items())
    ]
    return Table(
        ("Family", "Architecture", "Shape", ">Added", ">Changed", ">Removed", "Speed-up of changed rows"), rows
    )


def _rows(families: list[Family]) -> Rows:
    rows: Rows = {}
    for family in families:
        for key, entries in family.entries.items():
            fields = dict(zip(family.key_columns, key, strict=True))
            units = fields.pop("cu_num", "")
            architecture = f"{fields.pop('gfx', GFX_OF_CU_COUNT.get(units, '?'))} {units and f'({units} CUs)'}".strip()
            m = next((fields.pop(name) for name in ("M", "m", "token") if name in fields), "")
            rows[(family.name, architecture, " ".join(map("=".join, fields.items()))), m] = fastest(entries)
    return rows
