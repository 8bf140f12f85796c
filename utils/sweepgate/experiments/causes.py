"""What may have caused a trend: the commits and changelog entries within it, and the command that settles it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, NamedTuple

from sweepgate.base.findings import InputError
from sweepgate.base.git import FETCH_MORE
from sweepgate.changelog.between import ChangelogOverTime
from sweepgate.changelog.links import AUTO
from sweepgate.config.catalog import glob
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.config.settings import Margins
from sweepgate.results.runs import Run
from sweepgate.verdict.baseline import what_differs
from sweepgate.verdict.comparison import Trend
from sweepgate.verdict.matching import PointKey
from sweepgate.verdict.samples import Sample
from sweepgate.verdict.trends import Series, find_trends, series_of


class Commit(Model):
    id: str
    subject: str


class FoundEntry(Model):
    description: tuple[str, ...]
    link: str | None = None
    # History stores the descriptions of all entries that asked for a run, and not which configs each of them named.
    source: Literal["git", "history"]


@dataclass
class TracedTrend:
    """A trend, and what is known of its cause."""

    trend: Trend
    point: PointKey
    # The point's measurements from the trend's start to its end.
    samples: list[Sample]
    # Those after the start's, up to the end's, oldest first. A merged branch counts as one. None if they are not known.
    commits: list[Commit] | None = None
    # Those between its ends that name its config.
    entries: list[FoundEntry] = field(default_factory=list)
    # Whole sentences on what could not be found out, and why.
    notes: list[str] = field(default_factory=list)
    # `bisect` for a loss. For a gain it is `ab`, as `bisect` looks only for what went bad.
    command: str | None = None
    # The repository does not have what is needed to follow its commits.
    needs_fetch: bool = False

    @property
    def differences(self) -> list[str]:
        """What the runs at its ends recorded differently, such as the image or the node."""
        return what_differs(self.samples[0].measurement, self.samples[-1].measurement)

    def as_data(self) -> dict[str, Any]:
        return self.trend.as_data() | {
            "commits": None if self.commits is None else [commit.as_data() for commit in self.commits],
            "entries": [entry.as_data() for entry in self.entries],
            "differences": self.differences,
            "notes": self.notes,
            "command": self.command,
        }


class Timeline(NamedTuple):
    """The history of a head's points, each ending in the head's repeats."""

    series: Series
    trends: list[TracedTrend]


def timeline_of(head: Sequence[Run], history: Sequence[Run], margins: Margins, project: Project) -> Timeline:
    series = series_of(head, history) if history else {}
    return Timeline(series, trace_trends(series, margins, project))


def trace_trends(series: Series, margins: Margins, project: Project) -> list[TracedTrend]:
    """The trends of `find_trends`, in its order."""
    keys = {str(key): key for key in series}
    tracer = _Tracer(project)
    all_traced = []
    for trend in find_trends(series, margins):
        key = keys[trend.id]
        names = [sample.run.name for sample in series[key]]
        within = series[key][names.index(trend.start.run) : names.index(trend.end.run) + 1]
        traced = TracedTrend(trend, key, within)
        tracer.fill_in(traced)
        all_traced.append(traced)
    return all_traced


class _Tracer:
    """Many trends lie between the same two commits, so it asks git each question once."""

    def __init__(self, project: Project) -> None:
        self._git = project.git
        self._changelog = ChangelogOverTime(project)
        self._find_commit = cache(self._git.find_commit)
        self._is_shallow = cache(self._git.is_shallow)
        self._commits_between = cache(self._list_commits)

    def fill_in(self, traced: TracedTrend) -> None:
        if traced.samples[0].run.dirty or traced.samples[-1].run.dirty:
            traced.notes.append("A run at its ends had uncommitted edits, so the cause may be in no commit.")

        start = traced.trend.start.commit
        end = traced.trend.end.commit
        if not (start and end):
            traced.notes.append("Its runs name no commit at one end or both, so its commits are unknown.")
        elif start == end:
            traced.commits = []
            traced.notes.append(
                "Both ends ran the same commit. Look at the node, or at what the image's tag pointed to."
            )
        else:
            self._follow_in_git(traced, start, end)

        if traced.commits is None and not traced.entries:
            traced.entries = _stored_entries(traced.samples[1:])

    def _follow_in_git(self, traced: TracedTrend, start: str, end: str) -> None:
        old = self._find_commit(start)
        new = self._find_commit(end)
        if not (old and new):
            absent = " and ".join(commit[:12] for commit in (start, end) if not self._find_commit(commit))
            remedy = FETCH_MORE if self._is_shallow() else "Run this in a clone that has fetched them."
            traced.notes.append(f"Its commits and changelog are unknown, as git does not have {absent} here. {remedy}")
            traced.needs_fetch = True
            traced.command = _command(traced, start, end)
            return

        traced.commits = self._commits_between(old, new)
        if traced.commits is not None:
            traced.command = _command(traced, old, new)
        elif self._is_shallow():
            traced.notes.append(f"The commits between its ends are unknown. {FETCH_MORE}")
            traced.needs_fetch = True
            traced.command = _command(traced, old, new)
        else:
            traced.notes.append(f"{old[:12]} is not an ancestor of {new[:12]}, so there are no commits to bisect.")
        self._add_entries(traced, old, new)

    def _list_commits(self, old: str, new: str) -> list[Commit] | None:
        """The candidates that `bisect` would try. None if no known line of commits leads from one to the other."""
        if self._git.ask("merge-base", old, new) != old:
            return None
        listing = self._git.run("rev-list", "--first-parent", "--reverse", "--format=%s%x00", f"{old}..{new}")
        commits = []
        for record in listing.split("\0")[:-1]:
            # A line `commit ID`, and then the subject.
            header, _, subject = record.lstrip("\n").partition("\n")
            readable = subject.encode(errors="replace").decode()
            commits.append(Commit(id=header.removeprefix("commit "), subject=readable))
        return commits

    def _add_entries(self, traced: TracedTrend, old: str, new: str) -> None:
        key = traced.samples[-1].measurement.config_key
        if not key:
            traced.notes.append("Its results name no config, so no changelog entry can be matched to it.")
            return
        try:
            added = self._changelog.added_between(old, new)
        except InputError as error:
            traced.notes.append(f"The changelog cannot be read at one of these commits: {error.findings[0].message}.")
            traced.entries = _stored_entries(traced.samples[1:])
            return

        for entry in added.entries:
            if any(glob(pattern, wildcards="*").fullmatch(key) for pattern in entry.config_keys):
                link = None if entry.pr_link == AUTO else entry.pr_link
                traced.entries.append(FoundEntry(description=entry.description, link=link, source="git"))
        if added.unreadable:
            entries = "1 new entry" if added.unreadable == 1 else f"{added.unreadable} new entries"
            traced.notes.append(f"{entries} of the changelog cannot be read, and may name {key}.")
        elif not traced.entries:
            traced.notes.append(f"No changelog entry between these commits names {key}.")


def _stored_entries(samples: list[Sample]) -> list[FoundEntry]:
    entries = []
    for sample in samples:
        entry = FoundEntry(description=sample.run.descriptions, link=sample.run.pr_link, source="history")
        if entry.description and entry not in entries:
            entries.append(entry)
    return entries


def _command(traced: TracedTrend, start: str, end: str) -> str | None:
    """Both commands select at the later commit, so the point goes by the id that it had there."""
    measurement = traced.samples[-1].measurement
    if not measurement.curve_id:
        return None
    if traced.trend.is_loss:
        words = ["bisect", measurement.id, "--by", traced.trend.metric, "--good", start[:12], "--bad", end[:12]]
    else:
        words = ["ab", measurement.id, "--base-ref", start[:12], "--head-ref", end[:12]]
    return shlex.join(["sweepgate", *words])
