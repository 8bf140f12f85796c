"""What aiter's tables cover, as a table and as JSON."""

from collections.abc import Sequence
from typing import Any

from sweepgate.aiter.lookup import Coverage, Shape, Span
from sweepgate.render.tables import Table

_SERVED_BY: dict[Coverage, str] = {
    "own": "own or padded-up row",
    "smaller": "a smaller M's row",
    "default": "default kernel",
}


def coverage_table(shapes: Sequence[Shape], max_m: int, lookups: Sequence[int]) -> Table:
    """For each shape, what serves every M up to `max_m`, and then the very row for each M of `lookups`."""
    rows = []
    for shape in shapes:
        for span in shape.spans(max_m):
            rows.append((str(shape), _span_text(span), _SERVED_BY[span.coverage]))
        for m in lookups:
            rows.append((str(shape), str(m), _lookup_text(shape, m)))
    return Table(("Shape", "M", "Served by"), rows)


def _span_text(span: Span) -> str:
    if span.first == span.last:
        return str(span.first)
    return f"{span.first}-{span.last}"


def _lookup_text(shape: Shape, m: int) -> str:
    hit = shape.look_up(m)
    if hit is None:
        return _SERVED_BY["default"]
    entry = shape.rows[hit.row_m]
    return f"{hit.step}: M={hit.row_m} at {entry.place}"


def coverage_json(shapes: Sequence[Shape], max_m: int, lookups: Sequence[int]) -> list[dict[str, Any]]:
    """What `coverage_table` shows, as one object for each shape."""
    objects = []
    for shape in shapes:
        spans = shape.spans(max_m)
        fields = {
            "N": shape.n,
            "K": shape.k,
            **shape.other_cells,
            "tuned_M": sorted(shape.rows),
            "lookups": [_lookup_json(shape, m) for m in lookups],
            "own_M_ranges": _ranges(spans, "own"),
            "smaller_M_ranges": _ranges(spans, "smaller"),
            "default_M_ranges": _ranges(spans, "default"),
        }
        objects.append(fields)
    return objects


def _ranges(spans: list[Span], coverage: Coverage) -> list[list[int]]:
    return [[span.first, span.last] for span in spans if span.coverage == coverage]


def _lookup_json(shape: Shape, m: int) -> dict[str, Any]:
    hit = shape.look_up(m)
    if hit is None:
        return {"M": m, "step": "default"}
    entry = shape.rows[hit.row_m]
    return {"M": m, "step": hit.step, "row_M": hit.row_m, "row": entry.place}
