"""The filters on curves and concurrencies, and trimming. Every selection goes through these."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.expand import stepped
from sweepgate.plan.recipe import deployment, deployment_at
from sweepgate.plan.workloads.protocol import Workload

Trim = Literal["lowest", "highest"]


@dataclass(frozen=True)
class Filters:
    """An empty list or a bound of 0 keeps everything.

    Our filters only ever drop points. `like_inferencex` switches to InferenceX's meaning in three places, each marked
    below and listed in docs/inferencex.md: which workloads `seq_lens` applies to, bounds, and what is trimmed together.
    """

    framework: Sequence[str] = ()
    precision: Sequence[str] = ()
    runner: Sequence[str] = ()
    seq_lens: Sequence[str] = ()
    conc: Sequence[int] = ()
    min_conc: int = 0
    max_conc: int = 0
    # The factor between the concurrencies of a range. Only InferenceX steps a range anew.
    step_size: int = 2
    like_inferencex: bool = False

    def apply(self, slices: Iterable[Slice]) -> list[Slice]:
        """The slices with only the concurrencies that pass, and without those that have none left."""
        kept = []
        for part in slices:
            concs = self._fit_to_bounds(part) if self.like_inferencex else part.concs
            passing = self.passing(part.curve, concs)
            if passing:
                kept.append(replace(part, concs=passing))
        return kept

    def apply_to_evals(self, rows: Iterable[Slice]) -> list[Slice]:
        """The same for evals that are chosen already. One that does not pass is dropped, never moved."""
        kept = []
        for row in rows:
            passing = self.passing(row.curve, row.eval_concs or ())
            if passing:
                kept.append(replace(row, eval_concs=passing))
        return kept

    def passing(self, curve: Curve, concs: Iterable[int]) -> tuple[int, ...]:
        """Those of a curve's concurrencies that pass every filter."""
        if not self._keeps_curve(curve):
            return ()
        return tuple(conc for conc in concs if self._keeps_conc(conc))

    def trim(self, rows: list[Slice], keep: Trim) -> list[Slice]:
        """A smoke run: of each group of rows, only the first that has the lowest or the highest concurrency."""
        pick = min if keep == "lowest" else max
        picked_concs = [pick(row.concs) for row in rows]

        groups: dict[Hashable, list[int]] = {}
        for index, row in enumerate(rows):
            groups.setdefault(self._trimming_group(row, index), []).append(index)

        kept_indexes = []
        for indexes in groups.values():
            kept_indexes.append(pick(indexes, key=lambda index: picked_concs[index]))

        trimmed = []
        for index in sorted(kept_indexes):
            trimmed.append(replace(rows[index], concs=(picked_concs[index],)))
        return trimmed

    def _keeps_curve(self, curve: Curve) -> bool:
        if self.framework and curve.framework not in self.framework:
            return False
        if self.precision and curve.precision not in self.precision:
            return False
        if self.runner and curve.runner not in self.runner:
            return False
        return self._keeps_workload(curve.workload)

    def _keeps_workload(self, workload: Workload) -> bool:
        if not self.seq_lens:
            return True
        if self.like_inferencex and not workload.has_sequence_lengths:
            return True
        return workload.name in self.seq_lens

    def _keeps_conc(self, conc: int) -> bool:
        if self.conc and conc not in self.conc:
            return False
        if self.max_conc and conc > self.max_conc:
            return False
        return conc >= self.min_conc

    def _fit_to_bounds(self, part: Slice) -> tuple[int, ...]:
        """The concurrencies that InferenceX gives a search-space entry before it drops those out of bounds.

        An entry that is wholly above `max_conc` runs once at that value, if its workload allows it.
        """
        concs = self._step_anew(part)
        if not self.max_conc or not part.curve.workload.adapts_to_bounds:
            return concs
        high_enough = [conc for conc in concs if conc >= self.min_conc]
        if high_enough and min(high_enough) > self.max_conc:
            return (self.max_conc,)
        return concs

    def _step_anew(self, part: Slice) -> tuple[int, ...]:
        """A range in steps of `step_size`. The ends of a single-node range first move onto the bounds.

        So 4 to 48 between the bounds 6 and 20 gives 6, 12, 20, where dropping points would leave 8, 16.
        """
        if not part.range_ends:
            return part.concs
        start, end = part.range_ends
        if part.curve.topology and part.curve.workload.adapts_to_bounds:
            start = max(start, self.min_conc)
            if start > end:
                return ()
            if self.max_conc >= start:
                end = min(end, self.max_conc)
        return stepped(start, end, self.step_size)

    def _trimming_group(self, row: Slice, index: int) -> Hashable:
        """A value that is equal for rows of which trimming keeps one.

        We keep a point of each curve. InferenceX compares rows, which do not name their config: it trims equal
        single-node curves of two configs as one, and each multi-node row by itself.
        """
        if not self.like_inferencex:
            return row.curve.id
        if row.curve.has_recipe:  # since recipes, it compares multi-node rows too
            return deployment_at(row.curve, row.concs[0])
        if row.curve.workers:
            return index
        return deployment(row.curve)
