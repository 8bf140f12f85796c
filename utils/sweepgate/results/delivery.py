"""Planned against delivered: gathers results from many folders, and treats them as data."""

from dataclasses import dataclass, field
from pathlib import Path

from sweepgate.base.findings import Finding, InputError, Place
from sweepgate.config.stored import read_stored
from sweepgate.plan.jobs import Plan
from sweepgate.results.records import Result


@dataclass
class Delivery:
    # The newest attempt of each planned point, in the plan's order.
    results: list[Result] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)

    @property
    def good(self) -> set[str]:
        return {result.id for result in self.results if result.status == "ok"}

    @property
    def whole(self) -> bool:
        return not self.missing and len(self.good) == len(self.results)


def reconcile(plan: Plan, folder: Path) -> Delivery:
    delivery = Delivery()
    planned = {task.id: (job.curve, task.conc) for job in plan.jobs for task in job.tasks}
    found = []
    for path in sorted(folder.rglob("points/*/result.json")):
        try:
            result = read_stored(Result, path)
        except InputError as error:
            delivery.warnings += [finding.as_warning() for finding in error.findings]
            continue
        if (result.provenance.commit, result.curve, result.conc) == (plan.commit, *planned.get(result.id, ())):
            found.append(result)
        elif result.id in planned:
            message = f"ignored a result for {result.id} that is of another commit or recipe"
            delivery.warnings.append(Place(str(path), 1).warning("foreign-result", message))
    newest = {r.id: r for r in sorted(found, key=lambda r: (r.provenance.attempt, r.finished.timestamp()))}
    delivery.results = [newest[name] for name in planned if name in newest]
    delivery.missing = [name for name in planned if name not in newest]
    return delivery
