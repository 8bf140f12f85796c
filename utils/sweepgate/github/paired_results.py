"""Planned against delivered, for each side and repeat of a confirmation."""

from dataclasses import dataclass
from pathlib import Path

from sweepgate.base.findings import Finding
from sweepgate.experiments.ab import repeat_name
from sweepgate.github.pairing import Pairing
from sweepgate.plan.jobs import Plan
from sweepgate.results.delivery import Delivery, reconcile


@dataclass(frozen=True)
class Repeat:
    """One repeat of one side."""

    # As its run folder is named, such as `base-2`.
    name: str
    plan: Plan
    delivery: Delivery
    # By the id of each planned point, the id that its curve has at the head.
    head_curves: dict[str, str]
    # By the same, the id of the head's job that ran it.
    head_jobs: dict[str, str]


@dataclass(frozen=True)
class PairedResults:
    base: list[Repeat]
    head: list[Repeat]

    @property
    def repeats(self) -> list[Repeat]:
        return self.base + self.head

    @property
    def planned(self) -> int:
        return sum(len(repeat.plan.tasks) for repeat in self.repeats)

    @property
    def delivered(self) -> int:
        return sum(len(repeat.delivery.good) for repeat in self.repeats)

    @property
    def whole(self) -> bool:
        return all(repeat.delivery.whole for repeat in self.repeats)

    @property
    def curves_with_gaps(self) -> set[str]:
        """The head's curves that lack a good result on either side, in any repeat."""
        curves = set()
        for repeat in self.repeats:
            for point_id in repeat.head_curves.keys() - repeat.delivery.good:
                curves.add(repeat.head_curves[point_id])
        return curves

    @property
    def warnings(self) -> list[Finding]:
        warnings = []
        for repeat in self.repeats:
            warnings += repeat.delivery.warnings
        return warnings


def gather_pairs(head: Plan, pairing: Pairing, artifacts: Path) -> PairedResults:
    """Match the results under `artifacts` with both plans. Like those of a sweep, they are only data."""
    results = PairedResults(
        base=_repeats_of("base", pairing.base, pairing.head_ids, head, pairing.repeats, artifacts),
        head=_repeats_of("head", head, {}, head, pairing.repeats, artifacts),
    )
    _keep_newest_attempts(results.repeats)
    return results


def _repeats_of(
    side: str, plan: Plan, head_ids: dict[str, str], head: Plan, repeats: int, artifacts: Path
) -> list[Repeat]:
    jobs_by_point = {}
    for job in head.jobs:
        for point in job.tasks:
            jobs_by_point[job.curve.id, point.conc] = job.id

    head_curves = {}
    head_jobs = {}
    for job in plan.jobs:
        curve = head_ids.get(job.curve.id, job.curve.id)
        for point in job.tasks:
            head_curves[point.id] = curve
            head_jobs[point.id] = jobs_by_point.get((curve, point.conc), curve)

    found = []
    for number in range(1, repeats + 1):
        name = repeat_name(side, number)
        found.append(Repeat(name, plan, reconcile(plan, artifacts, name), head_curves, head_jobs))
    return found


def _keep_newest_attempts(repeats: list[Repeat]) -> None:
    """Two attempts of a job may run on two nodes. So what its newest attempt lacks is missing, whatever came before."""
    newest: dict[str, int] = {}
    for repeat in repeats:
        for result in repeat.delivery.results:
            job = repeat.head_jobs[result.id]
            newest[job] = max(newest.get(job, 0), result.provenance.attempt)

    for repeat in repeats:
        kept = []
        for result in repeat.delivery.results:
            if result.provenance.attempt == newest[repeat.head_jobs[result.id]]:
                kept.append(result)
            else:
                repeat.delivery.missing.append(result.id)
        repeat.delivery.results = kept
