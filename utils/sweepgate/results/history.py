"""Stored results. No sound file is ever rewritten, so concurrent writers cannot lose each other's work.

    runs/NAME.json       the measurements of one run
    details/NAME.json    their circumstances; apart, because the first release refuses a run with fields that it lacks
    results/NAME.json    those of its results that a later run may reuse, whole
    flags/NAME-ID.json   keeps that run and the reuses of its measurements out of comparisons, or lets them in again

A name starts with the run's time, so history can be read from its newest end, and only as far as is needed.
"""

import json
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pydantic import AwareDatetime
from pydantic_core import from_json

from sweepgate.base.files import digest
from sweepgate.base.findings import Finding, InputError, Place, did_you_mean, usage_error
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.config.stored import from_stored
from sweepgate.results.measurements import measurement_of
from sweepgate.results.records import Result
from sweepgate.results.runs import Details, Measurement, Run
from sweepgate.results.stores import ReadFile, Store, store_at

_CONTENT_DIGITS = 12


class Flag(Model):
    """Keeps a bad run out of comparisons, trends and estimates. A run's newest flag counts."""

    version: int = 1
    run: str
    time: AwareDatetime
    # Absent if this flag lifts an earlier one.
    reason: str | None = None


class RunDetails(Model):
    version: int = 1
    dirty: bool = False
    # In the order of the run's measurements.
    measurements: tuple[Details, ...]


class WholeResults(Model):
    version: int = 1
    results: tuple[Result, ...]


@dataclass(frozen=True)
class StoredRun:
    """A run whose measurements are still plain JSON. Most are never needed, and validating them is what takes time."""

    # With no measurements.
    header: Run
    rows: list[dict[str, Any]]


@dataclass
class History:
    store: Store
    # One for each file that was needed and could not be read.
    warnings: list[Finding] = field(default_factory=list)

    @classmethod
    def of(cls, project: Project, place: str | None = None) -> "History":
        place = place or project.settings.history
        return cls(store_at(place, project.git, project.home_of(place)))

    @cached_property
    def names(self) -> list[str]:
        """Of all runs, oldest first, flagged ones included."""
        files = self.store.listing("runs")
        return sorted(file.removeprefix("runs/").removesuffix(".json") for file in files)

    @cached_property
    def flags(self) -> dict[str, str]:
        """By run: why it must not be used."""
        reasons = {}
        flags = []
        with self.store.reading() as read:
            for file in self.store.listing("flags"):
                # It stays flagged if the file cannot be read, as it most likely says that the run is bad.
                run = file.removeprefix("flags/").rpartition("-")[0]
                reasons[run] = "its flag cannot be read"
                with self._warning_of(file):
                    flags.append(from_stored(Flag, _parse(read(file), file), Place(file, 1)))
                    del reasons[run]

        for flag in sorted(flags, key=lambda flag: flag.time):
            if flag.reason:
                reasons[flag.run] = flag.reason
            else:
                reasons.pop(flag.run, None)
        return reasons

    @cached_property
    def _flagged_marks(self) -> set[Hashable]:
        """Of every measurement that a flagged run holds. Those runs are read only when a reuse must be checked."""
        marks: set[Hashable] = set()
        flagged = [name for name in self.names if name in self.flags]
        if not flagged:
            return marks
        with self.store.reading() as read:
            for file in map(_run_file, flagged):
                with self._warning_of(file):
                    for measurement in from_stored(Run, _parse(read(file), file), Place(file, 1)).measurements:
                        marks |= measurement.marks
        return marks

    def is_flagged(self, result: Result) -> bool:
        """Whether a flagged run holds this very measurement, wherever the result was found."""
        return bool(self._flagged_marks) and not self._flagged_marks.isdisjoint(measurement_of(result).marks)

    def names_since(self, time: datetime) -> list[str]:
        earliest = _name_at(time)
        return [name for name in self.names if name >= earliest]

    def newest_first(
        self, is_needed: Callable[[str, bytes], bool] | None = None, among: list[str] | None = None
    ) -> Iterator[StoredRun]:
        """Each run that can be read, or each of those that `among` names.

        `is_needed` gets a run's name and its file, and may spare the parsing.
        """
        names = self.names if among is None else among
        if not names:
            return
        with self.store.reading() as read:
            for name in sorted(names, reverse=True):
                stored = None
                with self._warning_of(_run_file(name)):
                    content = read(_run_file(name))
                    if not is_needed or is_needed(name, content):
                        stored = _stored_run(name, content)
                if stored:
                    yield stored

    def complete(self, wanted: list[tuple[StoredRun, list[int]]]) -> list[Run]:
        """Runs with the measurements at the given positions, and their details. Oldest first.

        A measurement that was reused is left out if a flagged run holds it too.
        """
        runs = []
        with_details = set(self.store.listing("details"))
        with self.store.reading() as read:
            for stored, positions in wanted:
                file = _run_file(stored.header.name)
                with self._warning_of(file):
                    data = stored.header.as_data() | {"measurements": [stored.rows[at] for at in positions]}
                    run = from_stored(Run, data, Place(file, 1))
                    if _details_file(run.name) in with_details:
                        run = self._with_details(run, positions, read)
                    runs.append(run)
        runs = [self._without_flagged_reuses(run) for run in runs]
        return sorted(runs, key=lambda run: (run.time, run.name))

    def whole_results(self, since: datetime) -> list[tuple[str, Result]]:
        """Those of the runs from that time on that no flagged run holds, each with its run's name."""
        if not self.names:
            return []
        earliest = _name_at(since)
        stored = set(self.store.listing("results"))
        found = []
        with self.store.reading() as read:
            for name in self.names:
                file = _results_file(name)
                if name < earliest or name in self.flags or file not in stored:
                    continue
                with self._warning_of(file):
                    whole = from_stored(WholeResults, _parse(read(file), file), Place(file, 1))
                    found += [(name, result) for result in whole.results]
        return [(name, result) for name, result in found if not self.is_flagged(result)]

    def name_of(self, run: Run) -> str | None:
        """The name under which this very content is stored, if it is."""
        content = _content_digest(run)
        for name in self.names:
            if name.endswith(content):
                return name
        return None

    def time_of(self, name: str) -> datetime | None:
        with self.store.reading() as read, self._warning_of(_run_file(name)):
            return _stored_run(name, read(_run_file(name))).header.time
        return None

    def add(self, run: Run) -> str:
        """Store a run and return its name. The same content is stored only once, unless its file is damaged."""
        name = self.name_of(run)
        if name and self.time_of(name):
            return name
        name = name or f"{_name_at(run.time)}-{_content_digest(run)}"
        details = RunDetails(dirty=run.dirty, measurements=tuple(each.details for each in run.measurements))
        # The run comes last, so that a folder never holds it without its details.
        files = {_details_file(name): _as_file(details)}
        if run.reusable:
            # They hold a number for each request, so they are not indented.
            files[_results_file(name)] = json.dumps(WholeResults(results=run.reusable).as_data()).encode()
        files[_run_file(name)] = _as_file(run.model_copy(update={"name": name}))
        self.store.write(files)
        self.names[:] = sorted({*self.names, name})
        return name

    def flag(self, name: str, reason: str | None) -> None:
        """Flag a run, or with no reason lift its flag."""
        if name not in self.names:
            remedy = did_you_mean(name, self.names, "`sweepgate history list` shows them.")
            raise usage_error(f"history has no run `{name}`", remedy)
        flag = Flag(run=name, time=datetime.now(UTC), reason=reason)
        self.store.write({f"flags/{name}-{digest(flag.as_data())[:8]}.json": _as_file(flag)})
        self.__dict__.pop("flags", None)
        self.__dict__.pop("_flagged_marks", None)

    def _without_flagged_reuses(self, run: Run) -> Run:
        kept: list[Measurement] = []
        for measurement in run.measurements:
            if not measurement.reused_from or self._flagged_marks.isdisjoint(measurement.marks):
                kept.append(measurement)
        return run.model_copy(update={"measurements": tuple(kept)})

    def _with_details(self, run: Run, positions: list[int], read: ReadFile) -> Run:
        file = _details_file(run.name)
        with self._warning_of(file):
            data = _parse(read(file), file)
            try:
                data["measurements"] = [data["measurements"][at] for at in positions]
            except (LookupError, TypeError):
                raise InputError(Place(file, 1).error("schema", "these are not the details of its run")) from None
            details = from_stored(RunDetails, data, Place(file, 1))
            measurements = []
            for measurement, its_details in zip(run.measurements, details.measurements, strict=True):
                measurements.append(measurement.model_copy(update={"details": its_details}))
            return run.model_copy(update={"measurements": tuple(measurements), "dirty": details.dirty})
        return run

    @contextmanager
    def _warning_of(self, file: str) -> Iterator[None]:
        """One bad file must not stop every later comparison."""
        try:
            yield
        except InputError as error:
            finding = error.findings[0]
            self._warn(file, finding.rule, finding.message, finding.remedy)
        except OSError as error:
            self._warn(file, "unreadable", error.strerror or str(error), "")

    def _warn(self, file: str, rule: str, cause: str, remedy: str) -> None:
        warning = Place(file).warning(rule, f"this file of history is left out: {cause}", remedy)
        if warning not in self.warnings:
            self.warnings.append(warning)


def _run_file(name: str) -> str:
    return f"runs/{name}.json"


def _details_file(name: str) -> str:
    return f"details/{name}.json"


def _results_file(name: str) -> str:
    return f"results/{name}.json"


def _name_at(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y%m%d-%H%M%S}"


def _content_digest(run: Run) -> str:
    content: list[object] = [measurement.as_data() for measurement in run.measurements]
    origins = [measurement.reused_from for measurement in run.measurements]
    if any(origins):
        # Its rows may be those of the run that it reuses, and it must be stored all the same, for its own commit.
        content += [run.commit, origins]
    return digest(content)[:_CONTENT_DIGITS]


def _as_file(record: Model) -> bytes:
    return (json.dumps(record.as_data(), indent=1) + "\n").encode()


def _parse(content: bytes, file: str) -> Any:
    """These files are always UTF-8, and there may be thousands, so they go straight to the quickest parser."""
    try:
        return from_json(content)
    except ValueError as error:
        raise InputError(Place(file).error("json", f"invalid JSON: {error}", "Restore or remove it.")) from None


def _stored_run(name: str, content: bytes) -> StoredRun:
    file = _run_file(name)
    data = _parse(content, file)
    rows = data.get("measurements") if isinstance(data, dict) else None
    if isinstance(rows, list) and all(_has_the_shape_of_a_row(row) for row in rows):
        # Flags and details go by the file's name, whatever the file itself says.
        data |= {"name": name, "measurements": []}
    # If the rows are still in `data`, validation names what is wrong with them.
    header = from_stored(Run, data, Place(file, 1))
    return StoredRun(header, rows or [])


def _has_the_shape_of_a_row(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("setup"), dict) and isinstance(row.get("conc"), int)
