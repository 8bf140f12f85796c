"""Stored results: a file for each run, and one for each flag. No file is ever rewritten."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from sweepgate.base.files import digest
from sweepgate.base.findings import Place, did_you_mean, usage_error
from sweepgate.config.model import M, Model
from sweepgate.config.project import Project
from sweepgate.config.stored import from_stored, parse_json
from sweepgate.plan.jobs import Plan
from sweepgate.results.estimates import gpu_hours
from sweepgate.results.runs import Run
from sweepgate.results.stores import Store, store_at


class Flag(Model):
    """Keeps a bad run out of comparisons, trends and estimates. A run's newest flag counts."""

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
    def all_runs(self) -> list[Run]:
        """Oldest first, flagged ones included."""
        return sorted(self._read_folder("runs", Run), key=lambda run: (run.time, run.name))

    @cached_property
    def flags(self) -> dict[str, str]:
        """By run: why it must not be used."""
        reasons = {}
        for flag in sorted(self._read_folder("flags", Flag), key=lambda flag: flag.time):
            if flag.reason:
                reasons[flag.run] = flag.reason
            else:
                reasons.pop(flag.run, None)
        return reasons

    @property
    def runs(self) -> list[Run]:
        """Oldest first, without the flagged ones."""
        return [run for run in self.all_runs if run.name not in self.flags]

    def add(self, run: Run) -> str:
        """Store a run and return its name.

        The name ends in a digest of the content, and the same content is stored only once.
        A second copy would pass for a rerun with no noise.
        """
        content = digest([measurement.as_data() for measurement in run.measurements])[:12]
        for stored in self.all_runs:
            if stored.name.endswith(content):
                return stored.name
        name = f"{run.time:%Y%m%d-%H%M%S}-{content}"
        self._write(f"runs/{name}.json", run.model_copy(update={"name": name}))
        return name

    def flag(self, name: str, reason: str | None) -> None:
        """Flag a run, or with no reason lift its flag."""
        names = [run.name for run in self.all_runs]
        if name not in names:
            remedy = did_you_mean(name, names, "`sweepgate history list` shows them.")
            raise usage_error(f"history has no run `{name}`", remedy)
        flag = Flag(run=name, time=datetime.now(UTC), reason=reason)
        self._write(f"flags/{name}-{digest(flag.as_data())[:8]}.json", flag)

    def gpu_hours(self, plan: Plan) -> tuple[float, int]:
        return gpu_hours(plan, self.runs)

    @cached_property
    def _files(self) -> dict[str, bytes]:
        return self.store.read()

    def _read_folder(self, folder: str, model: type[M]) -> list[M]:
        records = []
        for name, content in self._files.items():
            if name.startswith(f"{folder}/"):
                records.append(from_stored(model, parse_json(content, name), Place(name, 1)))
        return records

    def _write(self, name: str, record: Model) -> None:
        content = (json.dumps(record.as_data(), indent=1) + "\n").encode()
        self.store.write(name, content)
        self._files[name] = content
        for cached in ("all_runs", "flags"):
            self.__dict__.pop(cached, None)
