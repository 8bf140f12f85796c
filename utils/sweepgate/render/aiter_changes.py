"""The table of what a change does to aiter's tables."""

from statistics import geometric_mean

from sweepgate.aiter.changes import Changes, Group
from sweepgate.render.tables import Table

_HEADINGS = ("Family", "Architecture", "Shape", ">Added", ">Changed", ">Removed", "Speed-up of changed rows")


def changes_table(by_group: dict[Group, Changes]) -> Table:
    rows = []
    for group, changes in by_group.items():
        row = (
            group.family,
            group.architecture,
            group.shape,
            str(changes.added),
            str(changes.changed),
            str(changes.removed),
            _speed_up(changes.speed_ups),
        )
        rows.append(row)
    return Table(_HEADINGS, rows)


def _speed_up(ratios: list[float]) -> str:
    """Such as `1.41x (1.00 to 2.00)`. The mean is geometric, so that twice as fast and twice as slow cancel out."""
    if not ratios:
        return "-"
    mean = f"{geometric_mean(ratios):.2f}x"
    if len(ratios) == 1:
        return mean
    return f"{mean} ({min(ratios):.2f} to {max(ratios):.2f})"
