"""Which point of one run is which point of another. Runs are matched by what they hold, never by their order.

An id alone will not do. Result rows have none, a config may get another model, and a curve's id changes when it gets a
sibling: another curve of its config that differs only in what ids do not show, such as a variable.
Replays of one point are the same thing only if they sent the same traffic.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sweepgate.plan.ids import without_idle_decode
from sweepgate.results.identity import is_same_model, is_same_workload, model_aliases
from sweepgate.results.runs import Details, Measurement, Run, Setup
from sweepgate.results.traffic import Traffic, differences, place_among

AMBIGUOUS = "several rows have this identity, so none can be matched"


class PointKey(NamedTuple):
    curve: str
    conc: int

    def __str__(self) -> str:
        return f"{self.curve}/c{self.conc}"


Points = dict[PointKey, Measurement]


@dataclass(eq=False)
class _Curve:
    """One curve of one run."""

    name: str
    id: str | None
    setup: Setup
    details: Details
    points: list[Measurement] = field(default_factory=list)

    @property
    def config_key(self) -> str | None:
        return self.points[0].config_key

    @property
    def offloading(self) -> tuple[str | None, int | None]:
        return self.details.offload_version, self.details.offload_gb

    @property
    def concs(self) -> set[int]:
        return {point.conc for point in self.points}

    @property
    def fingerprints(self) -> set[str]:
        return {point.fingerprint for point in self.points if point.fingerprint}


class CurveIndex:
    """Gives each curve one name, whichever run it comes from. The name is the one that it was first seen under."""

    def __init__(self) -> None:
        # By GPU, layout and a name of the model, and then by config key.
        self._by_alias: dict[tuple[str, str, str], dict[str | None, list[_Curve]]] = {}
        self._names: set[str] = set()
        # By point: each kind of traffic that it was replayed with.
        self._traffic: dict[PointKey, list[Traffic]] = {}
        # By a curve's name and the position of a kind of traffic after the first, the name that those replays go by.
        self._other_names: dict[tuple[str, int], str] = {}
        # By a point under such a name, the point that it would have been, and how it differs from that.
        self.namesakes: dict[PointKey, PointKey] = {}
        self.differences: dict[PointKey, str] = {}

    def points_of(self, run: Run) -> Points:
        """The run's points, without its evals. A curve that is like none seen so far is added to the index."""
        curves = _curves_in(run)
        matches = self._match(curves)

        points: Points = {}
        for curve in curves:
            known = matches.get(curve) or self._match_without_id(curve, curves)
            siblings = self._siblings_behind(curve, curves)
            for measurement in curve.points:
                its_curve = _only_holder(measurement, siblings)
                if not its_curve:
                    its_curve = known = known or self._add(curve)
                key = self._key_of(measurement, its_curve.name)
                if key in points and points[key].metrics != measurement.metrics:
                    measurement = measurement.model_copy(update={"metrics": None, "problem": AMBIGUOUS})
                points[key] = measurement
        return points

    def why_apart(self, key: PointKey) -> str:
        """For one of `namesakes`."""
        return f"kept apart from {self.namesakes[key].curve}, as it replayed other traffic: {self.differences[key]}"

    def _key_of(self, measurement: Measurement, curve: str) -> PointKey:
        """The first traffic that is seen of a point keeps the curve's name. Each other one goes under a name apart."""
        usual = PointKey(curve, measurement.conc)
        traffic = measurement.details.traffic
        # A failure belongs to the point that was planned, however little of it was replayed.
        if not (traffic and measurement.metrics):
            return usual

        known = self._traffic.setdefault(usual, [])
        position = place_among(traffic, known)
        if position == 0:
            return usual

        if (curve, position) not in self._other_names:
            self._other_names[curve, position] = self._free_name(curve)
        key = PointKey(self._other_names[curve, position], measurement.conc)
        self.namesakes[key] = usual
        self.differences[key] = "; ".join(differences(known[position], known[0]))
        return key

    def _match(self, curves: list[_Curve]) -> dict[_Curve, _Curve]:
        """Pair the curves that have ids with known ones that have, by the surest sign first. Each is used once."""
        candidates = {}
        for curve in curves:
            if curve.id:
                candidates[curve] = [known for known in self._lookalikes(curve) if known.id]

        matches: dict[_Curve, _Curve] = {}
        taken: set[_Curve] = set()
        for is_sign in (_is_unchanged, _has_kept_its_id, _may_be_edited_at_a_point, _may_be_edited):
            for curve, lookalikes in candidates.items():
                fitting = [known for known in lookalikes if known not in taken and is_sign(curve, known)]
                if len(fitting) > 1:
                    fitting = _sole_holders(curve.concs, fitting)
                if curve not in matches and len(fitting) == 1:
                    matches[curve] = fitting[0]
                    taken.add(fitting[0])
        return matches

    def _match_without_id(self, curve: _Curve, of_its_run: list[_Curve]) -> _Curve | None:
        """Where either side is a result row, the set-up is all there is to go by, and it must fit just one curve."""
        fitting = [known for known in self._lookalikes(curve) if not (curve.id and known.id)]
        fitting = _alike_in_offloading(curve, fitting, of_its_run)
        if len(fitting) > 1:
            fitting = [known for known in fitting if known.id == curve.id and known.setup == curve.setup]
        return fitting[0] if fitting else None

    def _siblings_behind(self, curve: _Curve, of_its_run: list[_Curve]) -> list[_Curve]:
        """The curves with ids that rows of replays may be of. Agentic configs often have a sibling for each point."""
        if curve.id or not curve.setup.is_replay:
            return []
        with_ids = [known for known in self._lookalikes(curve) if known.id]
        return _alike_in_offloading(curve, with_ids, of_its_run) if len(with_ids) > 1 else []

    def _lookalikes(self, curve: _Curve) -> list[_Curve]:
        found: dict[_Curve, None] = {}
        for alias in _aliases(curve.setup):
            by_config = self._by_alias.get(alias, {})
            # A result row names no config, and may be of any.
            config_keys = [curve.config_key, None] if curve.id else list(by_config)
            for config_key in config_keys:
                found |= dict.fromkeys(by_config.get(config_key, ()))
        return [known for known in found if _looks_alike(curve, known)]

    def _add(self, curve: _Curve) -> _Curve:
        curve.name = self._free_name(curve.name)
        for alias in _aliases(curve.setup):
            by_config = self._by_alias.setdefault(alias, {})
            by_config.setdefault(curve.config_key, []).append(curve)
        return curve

    def _free_name(self, usual_name: str) -> str:
        """Two different things must never share a name, or their figures would be taken for repeats."""
        name = usual_name
        number = 1
        while name in self._names:
            number += 1
            name = f"{usual_name}#{number}"
        self._names.add(name)
        return name


def _only_holder(row: Measurement, siblings: list[_Curve]) -> _Curve | None:
    """The sibling that has the row's concurrency and traffic, if just one has."""
    holders = []
    for sibling in siblings:
        for point in sibling.points:
            if point.conc == row.conc and not differences(point.details.traffic, row.details.traffic):
                holders.append(sibling)
    return holders[0] if len(holders) == 1 else None


def _sole_holders(concs: set[int], siblings: list[_Curve]) -> list[_Curve]:
    """The siblings that have one of the concurrencies to themselves."""
    found: dict[_Curve, None] = {}
    for conc in concs:
        holders = [sibling for sibling in siblings if conc in sibling.concs]
        if len(holders) == 1:
            found[holders[0]] = None
    return list(found)


def _alike_in_offloading(curve: _Curve, fitting: list[_Curve], of_its_run: list[_Curve]) -> list[_Curve]:
    """Those that offload just as the curve does. Failing that, those that it may be an edit of, such as an upgrade."""
    exact = [known for known in fitting if known.offloading == curve.offloading]
    if exact:
        return exact
    edited = []
    for known in fitting:
        is_still_there = any(
            other.offloading == known.offloading and _looks_alike(other, known) for other in of_its_run
        )
        if not is_still_there:
            edited.append(known)
    return edited


def _aliases(setup: Setup) -> list[tuple[str, str, str]]:
    layout = without_idle_decode(setup.layout)
    return [(setup.gpu, layout, alias) for alias in sorted(model_aliases(setup.model, setup.model_prefix))]


def _curves_in(run: Run) -> list[_Curve]:
    curves: dict[object, _Curve] = {}
    for measurement in run.measurements:
        if measurement.is_eval:
            continue
        details = measurement.details
        identity = (measurement.curve_id, measurement.setup, details.gpus, details.worker_gpus)
        curve = _Curve(measurement.curve, measurement.curve_id, measurement.setup, details)
        curves.setdefault((identity, curve.offloading), curve).points.append(measurement)
    return list(curves.values())


def _looks_alike(one: _Curve, other: _Curve) -> bool:
    """Whether two curves with the same GPU, layout and config key are the same thing, or at least siblings."""
    if not (is_same_model(one.setup, other.setup) and is_same_workload(one.setup.workload, other.setup.workload)):
        return False
    if _disagree(one.details.gpus, other.details.gpus) or _disagree(one.details.worker_gpus, other.details.worker_gpus):
        return False
    # A config may move to another engine or runner, and is then judged against what it was before.
    if one.id and other.id:
        return True
    # Between two rows, nothing tells an edit of the memory from a sibling that has more of it.
    if not (one.id or other.id) and _disagree(one.details.offload_gb, other.details.offload_gb):
        return False
    return _engine_and_runner(one.setup) == _engine_and_runner(other.setup)


def _disagree(one: object, other: object) -> bool:
    """What a file does not say cannot disagree with anything."""
    return one is not None and other is not None and one != other


def _engine_and_runner(setup: Setup) -> tuple[str, str, str]:
    return setup.engine, setup.precision, setup.runner.removeprefix("cluster:")


def _is_unchanged(one: _Curve, other: _Curve) -> bool:
    """Whether nothing that tells siblings apart has changed."""
    if one.details.variant and other.details.variant:
        return one.details.variant == other.details.variant
    return not one.fingerprints.isdisjoint(other.fingerprints)


def _has_kept_its_id(one: _Curve, other: _Curve) -> bool:
    if one.id != other.id or _are_siblings(one, other):
        return False
    # An id with no hash belongs to a lone curve, or to the plainest of several siblings, which may have taken it over.
    # The first release did not store enough to tell which.
    has_hash = not one.points[0].curve.endswith(one.setup.layout)
    has_siblings = bool(one.details.siblings or other.details.siblings)
    return has_hash or not has_siblings or _both_have_variants(one, other)


def _may_be_edited(one: _Curve, other: _Curve) -> bool:
    """An edit to what tells siblings apart changes the hash in the id. Then neither side knows the other's variant."""
    return _both_have_variants(one, other) and not _are_siblings(one, other)


def _may_be_edited_at_a_point(one: _Curve, other: _Curve) -> bool:
    """When all siblings are edited at once, as by a move to recipes, only their concurrencies tell which is which."""
    return _may_be_edited(one, other) and not one.concs.isdisjoint(other.concs)


def _both_have_variants(one: _Curve, other: _Curve) -> bool:
    return bool(one.details.variant and other.details.variant)


def _are_siblings(one: _Curve, other: _Curve) -> bool:
    """Whether a config has held both at once, so that they cannot be two versions of one curve."""
    return one.details.variant in other.details.siblings or other.details.variant in one.details.siblings


def named_alike(runs: Sequence[Run]) -> list[Run]:
    """The same runs, in which two points have the same id exactly if they are repeats of one thing."""
    index = CurveIndex()
    renamed_runs = []
    for run in runs:
        measurements = []
        for key, point in index.points_of(run).items():
            if key.curve != point.curve:
                point = point.model_copy(update={"curve_id": key.curve})
            if key in index.namesakes:
                point = point.model_copy(update={"notes": (*point.notes, index.why_apart(key))})
            measurements.append(point)
        measurements += [measurement for measurement in run.measurements if measurement.is_eval]
        renamed_runs.append(run.model_copy(update={"measurements": tuple(measurements)}))
    return renamed_runs
