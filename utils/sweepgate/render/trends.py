"""Steps and drift in words, the same for the terminal, Markdown and the report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import NamedTuple

from sweepgate.base.findings import count
from sweepgate.experiments.causes import Commit, FoundEntry, TracedTrend
from sweepgate.render.tables import Table
from sweepgate.results.runs import WHOLE_SERVER, Measurement
from sweepgate.verdict.comparison import Moment, Trend
from sweepgate.verdict.metrics import METRICS, JudgedMetric

_MOST_COMMITS_LISTED = 5
# By which two changes may differ and still be printed alike.
_ROUNDING = 0.0005


class Unit(NamedTuple):
    name: str
    # From a stored figure to this unit.
    scale: int


class Fact(NamedTuple):
    label: str
    text: str
    # The pull request of a changelog entry.
    link: str | None = None

    def __str__(self) -> str:
        return f"{self.text} ({self.link})" if self.link else self.text


@dataclass(frozen=True)
class Movement:
    """The trends of one curve between the same two runs. One cause usually moves several metrics."""

    # Losses first, and then in the order of the metrics.
    trends: list[TracedTrend]

    @property
    def lead(self) -> TracedTrend:
        return self.trends[0]

    @property
    def title(self) -> str:
        trend = self.lead.trend
        direction = "for the worse" if trend.is_loss else "for the better"
        if trend.is_loss and not self.trends[-1].trend.is_loss:
            direction = "with a loss and a gain"
        if trend.kind == "step":
            return f"A step {direction}, first seen on {_date(trend.end)}"
        return f"A drift {direction} over {trend.runs} runs"

    @property
    def facts(self) -> list[Fact]:
        """What is known of its cause."""
        lead = self.lead
        facts = [Fact("From", _moment(lead.trend.start)), Fact("To", _moment(lead.trend.end))]
        facts += _commit_facts(lead.commits or [])
        facts += map(_entry_fact, lead.entries)
        facts += [Fact("Differs", difference) for difference in lead.differences]
        facts += [Fact("Note", note) for note in lead.notes]
        if lead.command:
            facts.append(Fact("Find it" if lead.trend.is_loss else "Confirm it", lead.command))
        return facts

    @property
    def has_clues(self) -> bool:
        """Runs that were stored from result rows may tell nothing but their dates."""
        lead = self.lead
        return bool(lead.trend.start.commit or lead.trend.end.commit or lead.entries or lead.differences)


def movements_of(trends: Iterable[TracedTrend]) -> list[Movement]:
    """In the order of the trends."""
    groups: dict[tuple[str, str, str, str], list[TracedTrend]] = {}
    for traced in trends:
        trend = traced.trend
        groups.setdefault((traced.point.curve, trend.kind, trend.start.run, trend.end.run), []).append(traced)

    def weight(traced: TracedTrend) -> tuple[bool, int]:
        return not traced.trend.is_loss, list(METRICS).index(traced.trend.metric)

    return [Movement(sorted(group, key=weight)) for group in groups.values()]


def unit_of(metric: JudgedMetric, measurement: Measurement) -> Unit:
    if not metric.higher_is_better:
        return Unit("ms", 1000)
    return Unit("tok/s" if measurement.setup.layout == WHOLE_SERVER else "tok/s/GPU", 1)


def size_of(traced: TracedTrend) -> str:
    """Such as `TPOT +10.0% at concurrency 8, from 20.0 ms to 22.0 ms`."""
    trend = traced.trend
    text = f"{METRICS[trend.metric].title} {trend.change:+.1%} at concurrency {traced.point.conc}"
    if _holds_steps(trend):
        text += ", apart from its steps"
    elif trend.before and trend.after:
        text += f", from {_level(trend.before, traced)} to {_level(trend.after, traced)}"
    return text


def trends_table(trends: Iterable[TracedTrend]) -> Table:
    rows = []
    for traced in trends:
        trend = traced.trend
        kind = "step" if trend.kind == "step" else f"drift over {trend.runs} runs"
        row = (
            trend.id,
            METRICS[trend.metric].title,
            f"{kind}, apart from its steps" if _holds_steps(trend) else kind,
            f"{trend.change:+.1%}",
            _level(trend.before, traced),
            _level(trend.after, traced),
            "worse" if trend.is_loss else "better",
            _date(trend.start),
            _date(trend.end),
        )
        rows.append(row)
    return Table(("Point", "Metric", "Trend", ">Change", ">Before", ">After", "For", "From", "To"), rows)


def trend_sections(trends: Sequence[TracedTrend]) -> dict[str, Table]:
    """For Markdown."""
    rows = []
    for movement in movements_of(trends):
        subject = (movement.lead.point.curve, movement.title)
        for fact in movement.facts:
            rows.append((*subject, fact.label, str(fact)))
            subject = ("", "")
    return {
        "Steps and drift in history": trends_table(trends),
        "What may have caused them": Table(("Curve", "Trend", "What", "Detail"), rows),
    }


def causes_as_text(trends: Sequence[TracedTrend]) -> list[str]:
    """For the terminal, a paragraph for each movement. A table would fold the commands, which must stay whole."""
    paragraphs = []
    without_clues = 0
    for movement in movements_of(trends):
        if not movement.has_clues:
            without_clues += len(movement.trends)
            continue
        lines = [f"{movement.lead.point.curve}: {movement.title}"]
        for fact in movement.facts:
            lines.append(f"  {fact.label + ':':<12}{_printable(str(fact))}")
        paragraphs.append("\n".join(lines))
    if without_clues:
        paragraphs.append(
            f"The commits and changelog entries of {count(without_clues, 'trend')} are unknown, "
            "as those runs name no commit."
        )
    return paragraphs


def _printable(text: str) -> str:
    """A description is someone else's text, and must not break the line or steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _holds_steps(trend: Trend) -> bool:
    """Whether steps within a drift make its levels differ by more, or less, than its change."""
    if not (trend.before and trend.after):
        return False
    return abs(trend.after / trend.before - 1 - trend.change) > _ROUNDING


def _level(figure: float | None, traced: TracedTrend) -> str:
    if figure is None:
        return "-"
    unit = unit_of(METRICS[traced.trend.metric], traced.samples[-1].measurement)
    value = figure * unit.scale
    digits = 2 if value < 10 else 1
    return f"{value:,.{digits}f} {unit.name}"


def _moment(moment: Moment) -> str:
    name = moment.commit[:12] if moment.commit else moment.run
    return f"{name} ({_date(moment)})"


def _date(moment: Moment) -> str:
    return f"{moment.time.astimezone(UTC):%Y-%m-%d}"


def _commit_facts(commits: list[Commit]) -> list[Fact]:
    if len(commits) > _MOST_COMMITS_LISTED:
        return [Fact("Commits", f"{len(commits):,}, of which the last is {commits[-1].id[:12]} {commits[-1].subject}")]
    return [Fact("Commit", f"{commit.id[:12]} {commit.subject}") for commit in commits]


def _entry_fact(entry: FoundEntry) -> Fact:
    text = "; ".join(entry.description)
    if entry.source == "history":
        text += " [as stored with the run; it may include entries for other configs]"
    return Fact("Entry", text, entry.link)
