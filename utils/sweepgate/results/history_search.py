"""Reads from history only what a question needs, so that its age does not slow anything down."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sweepgate.plan.ids import without_idle_decode
from sweepgate.plan.jobs import Plan
from sweepgate.results.history import History, StoredRun
from sweepgate.results.identity import model_aliases
from sweepgate.results.runs import Measurement, Run, Setup, measurements_in
from sweepgate.results.traffic import REPLAYED_WORKLOADS

# So many of a point's latest measurements tell its noise and its drift.
RECENT_RUNS = 30
# The most points of other curves that are read for the noise of a runner.
_MOST_POOLED_POINTS = 500
# A runner that is not in so many of the latest runs is not worth the search for its other curves.
_MOST_RUNS_FOR_THE_POOL = 300

# In a stored row: `"curve-id": "dsr1-fp8-b200-sglang/8k1k/tp8"`, `"layout": "tp8"` and `"conc": 64`.
_START_OF_ID = re.compile(rb'"curve-id": "([^"/]*)')
_LAYOUT = re.compile(rb'"layout": "([^"]*)')
_CONC = re.compile(rb'"conc": (\d+)')

_Row = dict[str, Any]


class _Point(NamedTuple):
    """A point exactly as its file spells it. Whether two spellings are the same thing is for `verdict/` to say."""

    curve_id: str
    model: str
    model_prefix: str
    runner: str
    gpu: str
    engine: str
    precision: str
    workload: str
    layout: str
    conc: int

    @classmethod
    def of(cls, row: _Row) -> "_Point":
        setup = row["setup"]
        return cls(
            str(row.get("curve-id", "")),
            str(setup.get("model")),
            str(setup.get("model-prefix", "")),
            str(setup.get("runner")),
            str(setup.get("gpu")),
            str(setup.get("engine")),
            str(setup.get("precision")),
            str(setup.get("workload")),
            str(setup.get("layout")),
            row["conc"],
        )

    @property
    def curve(self) -> str:
        return self.curve_id or _name_of_setup(self._replace(conc=0))

    @property
    def pool(self) -> tuple[str, bool]:
        """Replays and fixed lengths tell nothing of each other's noise."""
        return self.runner, self.workload in REPLAYED_WORKLOADS

    @property
    def families(self) -> set[tuple[str, str, str]]:
        """Two points can be of the same curve only if they share one of these."""
        layout = without_idle_decode(self.layout)
        return {(self.gpu, layout, alias) for alias in model_aliases(self.model, self.model_prefix)}


@cache
def _name_of_setup(point: _Point) -> str:
    return Setup.model_construct(**point._asdict()).name()


def _figures_of(row: _Row) -> str:
    """Equal for a measurement and its reuses, which count once toward the number that is sought."""
    return str(row["metrics"])


class _Skimmer:
    """Tells from a file's bytes whether it may hold one of some points, in a fraction of the time of parsing it.

    Each row has one concurrency and one layout, and at most one id. So the Nth of each belong together.
    """

    def __init__(self) -> None:
        self.by_config: set[tuple[bytes, bytes]] = set()
        self.by_layout: set[tuple[bytes, bytes]] = set()
        self.all_have_ids = True

    def add(self, curve_id: str, conc: int, layout: str = "") -> None:
        start_of_id = json.dumps(curve_id).strip('"').partition("/")[0]
        self.by_config.add((start_of_id.encode(), str(conc).encode()))
        self.by_layout.add((layout.encode(), str(conc).encode()))
        if not curve_id:
            self.all_have_ids = False

    def may_be_in(self, content: bytes) -> bool:
        concs = _CONC.findall(content)
        id_starts = _START_OF_ID.findall(content)
        if concs and self.all_have_ids and len(id_starts) == len(concs):
            return not self.by_config.isdisjoint(zip(id_starts, concs, strict=True))
        layouts = _LAYOUT.findall(content)
        if concs and len(layouts) == len(concs):
            return not self.by_layout.isdisjoint(zip(layouts, concs, strict=True))
        return True


class _Search:
    """Picks rows from runs that are offered newest first."""

    def __init__(self, head: list[Measurement], depth: int) -> None:
        self.depth = depth
        # The points that still lack measurements.
        self.lacking = {_Point.of(point.as_data()) for point in head if not point.is_eval}
        self.skimmer: _Skimmer | None = None
        self.pools = {point.pool for point in self.lacking}
        self.families = set()
        for point in self.lacking:
            self.families |= point.families
        self.taken: dict[_Point, set[str]] = defaultdict(set)
        self.is_relative: dict[_Point, bool] = {}
        self.pooled_points: set[_Point] = set()
        self.pooled_runs = 0
        self.files_seen = 0

    def pick(self, rows: list[_Row], *, is_counted: bool) -> list[int]:
        positions = []
        adds_to_a_pool = False
        for position, row in enumerate(rows):
            if not row.get("metrics"):
                continue
            point = _Point.of(row)
            is_copy = False
            if len(self.taken[point]) < self.depth and (self._is_relative(point) or self._joins_the_pool(point)):
                # A copy is picked too, as the oldest one is where the measurement belongs.
                positions.append(position)
                figures = _figures_of(row)
                is_copy = figures in self.taken[point]
                if is_counted:
                    self._count(point, figures)
            adds_to_a_pool |= point.pool in self.pools and not is_copy
        if adds_to_a_pool and is_counted:
            self.pooled_runs += 1
        return positions

    def _is_relative(self, point: _Point) -> bool:
        if point not in self.is_relative:
            self.is_relative[point] = not self.families.isdisjoint(point.families)
        return self.is_relative[point]

    def _joins_the_pool(self, point: _Point) -> bool:
        if point.pool not in self.pools or self.pooled_runs >= RECENT_RUNS:
            return False
        if len(self.pooled_points) < _MOST_POOLED_POINTS:
            self.pooled_points.add(point)
        return point in self.pooled_points

    def _count(self, point: _Point, figures: str) -> None:
        self.taken[point].add(figures)
        if len(self.taken[point]) == self.depth:
            self.lacking.discard(point)
            # A result row has no id, and is served by the curve that has its set-up.
            self.lacking.discard(point._replace(curve_id=""))
            self.skimmer = None

    def may_hold_more(self, content: bytes) -> bool:
        self.files_seen += 1
        if self.pooled_runs < RECENT_RUNS and self.files_seen <= _MOST_RUNS_FOR_THE_POOL:
            return True
        if not self.skimmer:
            self.skimmer = _Skimmer()
            for point in self.lacking:
                self.skimmer.add(point.curve_id, point.conc, point.layout)
        return self.skimmer.may_be_in(content)


def runs_before(history: History, head: Sequence[Run], depth: int = RECENT_RUNS) -> list[Run]:
    """The part of history that can bear on the head's verdict, oldest first.

    That is the last `depth` valid measurements of each of its curves and of their lookalikes, however old they are,
    and the latest runs of other curves on its runners.
    """
    times = [_time_of(history, run) for run in head]
    search = _Search(measurements_in(head), depth)

    def is_needed(name: str, content: bytes) -> bool:
        return name not in history.flags and search.may_hold_more(content)

    wanted: list[tuple[StoredRun, list[int]]] = []
    for stored in history.newest_first(is_needed):
        if stored.header.time <= max(times):
            # A run that is not before all of the head, such as the head itself, must not take the place of one that is.
            is_counted = stored.header.time < min(times)
            wanted += _only_picked(stored, search.pick(stored.rows, is_counted=is_counted))
        if not search.lacking:
            break
    return history.complete(wanted)


def runs_among(history: History, names: list[str], head: Sequence[Run]) -> list[Run]:
    """What some runs hold of the head's curves and their lookalikes, whatever their time or flag."""
    # Two, as one may be the head itself.
    search = _Search(measurements_in(head), depth=2)
    # Nothing is wanted for the noise of a runner.
    search.pooled_runs = RECENT_RUNS

    wanted: list[tuple[StoredRun, list[int]]] = []
    for stored in history.newest_first(lambda _, content: search.may_hold_more(content), among=names):
        wanted += _only_picked(stored, search.pick(stored.rows, is_counted=True))
        if not search.lacking:
            break
    return history.complete(wanted)


def _time_of(history: History, run: Run) -> datetime:
    """A file of rows is dated by its copying, and history may know better."""
    name = history.name_of(run)
    stored_time = history.time_of(name) if name else None
    return min(run.time, stored_time or run.time)


def latest_runs(history: History, is_wanted: Callable[[str], bool], depth: int) -> list[Run]:
    """The last `depth` valid measurements of every curve whose name is wanted, oldest first."""
    taken: dict[_Point, set[str]] = defaultdict(set)
    wanted: list[tuple[StoredRun, list[int]]] = []
    for stored in history.newest_first(lambda name, _: name not in history.flags):
        positions = []
        for position, row in enumerate(stored.rows):
            point = _Point.of(row)
            if row.get("metrics") and len(taken[point]) < depth and is_wanted(point.curve):
                taken[point].add(_figures_of(row))
                positions.append(position)
        wanted += _only_picked(stored, positions)
    return history.complete(wanted)


def latest_timings(history: History, plan: Plan) -> list[Run]:
    """For each of the plan's points and evals, the last time that it ran well. Oldest first."""
    # By id: its curve and concurrency.
    lacking = {}
    for job in plan.jobs:
        for task in job.tasks:
            lacking[task.id] = job.curve.id, task.conc
    skimmer = _skimmer_for(lacking.values())
    # These are always parsed, so that a damaged one among them is noticed.
    newest = set(history.names[-RECENT_RUNS:])

    def is_needed(name: str, content: bytes) -> bool:
        return name not in history.flags and (name in newest or skimmer.may_be_in(content))

    wanted: list[tuple[StoredRun, list[int]]] = []
    for stored in history.newest_first(is_needed):
        positions = []
        for position, row in enumerate(stored.rows):
            task_id = f"{row.get('curve-id')}/c{row['conc']}"
            if row.get("is-eval"):
                task_id += "/eval"
            if task_id in lacking and row.get("seconds") and not row.get("problem"):
                del lacking[task_id]
                positions.append(position)
        if positions:
            wanted += _only_picked(stored, positions)
            skimmer = _skimmer_for(lacking.values())
        if not lacking:
            break
    return history.complete(wanted)


def _skimmer_for(points: Iterable[tuple[str, int]]) -> _Skimmer:
    skimmer = _Skimmer()
    for curve_id, conc in points:
        skimmer.add(curve_id, conc)
    return skimmer


def _only_picked(stored: StoredRun, positions: list[int]) -> Iterable[tuple[StoredRun, list[int]]]:
    """The run, if anything of it was picked. It lets go of its other rows, or they would all stay in memory."""
    if not positions:
        return []
    picked = set(positions)
    rows = [row if position in picked else {} for position, row in enumerate(stored.rows)]
    return [(StoredRun(stored.header, rows), positions)]
