"""Stored results: a file for each run, and one for each flag. No file is ever rewritten."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from sweepgate.base.files import digest
from sweepgate.base.findings import Place, did_you_mean, usage_error
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.config.stored import from_stored, parse_json
from sweepgate.plan.jobs import Plan
from sweepgate.results.runs import Measurement, Run, aligned
from sweepgate.results.stores import Store, store_at


class Flag(Model):
    version: int = 1
    run: str
    time: datetime
    # Absent if this flag lifts an earlier one.
    reason: str | None = None


@dataclass
class History:
    store: Store

    @classmethod
    def of(cls, project: Project, place: str | None = None) -> "History":
        return cls(store_at(place or project.settings.history, project.git))

    @cached_property
    def _files(self) -> dict[str, bytes]:
        return self.store.read()

    @cached_property
    def all_runs(self) -> list[Run]:
        """Oldest first."""
        files = ((name, data) for name, data in self._files.items() if name.startswith("runs/"))
        runs = (from_stored(Run, parse_json(data, name), Place(name, 1)) for name, data in files)
        return sorted(runs, key=lambda run: (run.time, run.name))

    @cached_property
    def flags(self) -> dict[str, str]:
        """By run: why it must not be used."""
        files = ((name, data) for name, data in self._files.items() if name.startswith("flags/"))
        flags = sorted(
            (from_stored(Flag, parse_json(data, name), Place(name, 1)) for name, data in files), key=lambda f: f.time
        )
        return {run: reason for run, reason in {flag.run: flag.reason for flag in flags}.items() if reason}

    @property
    def runs(self) -> list[Run]:
        return [run for run in self.all_runs if run.name not in self.flags]

    def add(self, run: Run) -> str:
        """Returns the run's name. It comes from the content: a run added twice would pass for a noiseless rerun."""
        content = digest([measurement.as_data() for measurement in run.measurements])[:12]
        if known := next((other.name for other in self.all_runs if other.name.endswith(content)), None):
            return known
        name = f"{run.time:%Y%m%d-%H%M%S}-{content}"
        self._write(f"runs/{name}.json", run.model_copy(update={"name": name}))
        return name

    def flag(self, name: str, reason: str | None) -> None:
        names = [run.name for run in self.all_runs]
        if name not in names:
            raise usage_error(
                f"history has no run `{name}`", did_you_mean(name, names, "`sweepgate history list` shows them.")
            )
        flag = Flag(run=name, time=datetime.now(UTC), reason=reason)
        self._write(f"flags/{name}-{digest(flag.as_data())[:8]}.json", flag)

    def _write(self, name: str, record: Model) -> None:
        self._files[name] = (json.dumps(record.as_data(), indent=1) + "\n").encode()
        self.store.write(name, self._files[name])
        for derived in ("all_runs", "flags"):
            self.__dict__.pop(derived, None)

    def before(self, head: Run) -> list[Run]:
        """The runs other than `head` itself."""
        return [run for run in self.runs if run.measurements != head.measurements]

    def baseline(self, head: Run) -> Run:
        """For each of the head's points, the newest valid measurement."""
        wanted = aligned(head, head.measurements)
        newest = {
            key: m for run in self.before(head) for key, m in aligned(run, head.measurements).items() if m.metrics
        }
        renamed = (
            m.model_copy(update={"curve_id": wanted[k].curve_id, "setup": wanted[k].setup})
            for k, m in newest.items()
            if k in wanted
        )
        return Run(name="history", time=head.time, measurements=tuple(renamed))

    def gpu_hours(self, plan: Plan) -> tuple[float, int]:
        """What the plan's points took when they last ran, and how many of them have run."""
        last: dict[str, Measurement] = {
            m.id: m for run in self.runs for m in run.measurements if m.seconds and not m.problem
        }
        hours, known = 0.0, 0
        for job in plan.jobs:
            found = [last[task.id] for task in job.tasks if task.id in last]
            starts = {m.server: sum(m.seconds.get(phase, 0) for phase in ("image", "start", "probe")) for m in found}
            work = sum(m.seconds.get("eval" if m.is_eval else "measure", 0) for m in found)
            hours, known = hours + job.gpus * (sum(starts.values()) + work) / 3600, known + len(found)
        return hours, known
