"""Results and scores as tables."""

from collections.abc import Iterable, Mapping

from sweepgate.render.origins import with_origins
from sweepgate.render.tables import Table, number
from sweepgate.results.loads.agentic import AgenticResult
from sweepgate.results.loads.fixed_length import LATENCIES, FixedLengthResult
from sweepgate.results.metrics import Metrics
from sweepgate.results.records import Result
from sweepgate.results.scores import Score
from sweepgate.results.traffic import REPLAYED_WORKLOADS

SPEED_HEADINGS = (">tok/s/GPU", ">tok/s/user", ">TTFT ms", ">TPOT ms")
# A replay's total is nearly all input, and its slow requests are far from its median.
REPLAY_HEADINGS = (">Output tok/s/GPU", ">p90 tok/s/user", ">p90 TTFT ms")
SCORE_HEADINGS = (
    "Eval",
    "Task",
    "Gate",
    ">Right",
    ">Score",
    "95% interval",
    ">Floor",
    ">Invalid",
    ">Cut off",
    ">Failed requests",
    ">By InferenceX",
)
# A report can hold the scores of several runs, which may have been taken in different ways.
REPORTED_SCORE_HEADINGS = (*SCORE_HEADINGS, "Method")
_SHOWN_STATISTICS = ("mean", "median", "p90", "p99")


def speed_cells(metrics: Metrics) -> list[str]:
    """The cells under `SPEED_HEADINGS`. Latencies are medians."""
    return [
        number(metrics.total_tokens_per_gpu_second),
        number(metrics.tokens_per_user_second),
        _as_milliseconds(metrics.ttft_seconds.median),
        _as_milliseconds(metrics.tpot_seconds.median),
    ]


def replay_cells(metrics: Metrics) -> list[str]:
    """The cells under `REPLAY_HEADINGS`."""
    return [
        number(metrics.output_tokens_per_gpu_second),
        number(metrics.p90_tokens_per_user_second),
        _as_milliseconds(metrics.ttft_seconds.p90),
    ]


def _as_milliseconds(seconds: float | None) -> str:
    return number(None if seconds is None else 1000 * seconds)


def speed_table(results: Iterable[Result]) -> Table:
    """A row for each point. Only a valid one shows numbers, and energy has a column only if it was measured."""
    points = [result for result in results if not result.is_eval]
    all_metrics = [point.metrics or Metrics() for point in points]
    has_energy = any(metrics.output_token_joules is not None for metrics in all_metrics)
    has_replays = any(point.curve.workload.name in REPLAYED_WORKLOADS for point in points)

    headings = ["Point", "Status", ">Requests", *SPEED_HEADINGS]
    if has_replays:
        headings += REPLAY_HEADINGS
    if has_energy:
        headings.append(">J/output tok")

    rows = []
    for point, metrics in zip(points, all_metrics, strict=True):
        row = [point.id, point.status, _completed_requests(point), *speed_cells(metrics)]
        if has_replays:
            row += replay_cells(metrics)
        if has_energy:
            row.append(number(metrics.output_token_joules, 3))
        rows.append(row)
    return with_origins(Table(headings, rows), [point.provenance.reused_from for point in points])


def _completed_requests(point: Result) -> str:
    if not point.load or point.load.counts.completed is None:
        return "-"
    counts = point.load.counts
    # A replay plans a time, and no number of requests.
    return f"{counts.completed}/{counts.planned or counts.sent}"


def score_cells(name: str, score: Score) -> list[str]:
    """The cells under `SCORE_HEADINGS`."""
    interval = "-"
    if score.interval:
        low, high = score.interval
        interval = f"{number(low, 3)} to {number(high, 3)}"
    return [
        name,
        score.task,
        _gate(score),
        f"{score.correct}/{score.answered}",
        number(score.value, 3),
        interval,
        "-" if score.floor is None else str(score.floor),
        _percent(score.invalid, score.answered),
        _percent(score.truncated, score.answered),
        number(score.failed_requests, 0),
        "-" if score.inferencex_correct is None else number(score.inferencex_correct / score.answered, 3),
    ]


def reported_score_cells(name: str, score: Score) -> list[str]:
    """The cells under `REPORTED_SCORE_HEADINGS`."""
    method = [value for aspect, value in score.method.items() if aspect not in ("task", "count")]
    return [*score_cells(name, score), ", ".join(method)]


def _gate(score: Score) -> str:
    if not score.is_valid:
        return "invalid"
    return "failed" if score.fault() else "passed"


def _percent(part: int | None, whole: int) -> str:
    if part is None or whole <= 0:
        return "-"
    return f"{part / whole:.1%}"


def score_table(scores: Mapping[str, Score]) -> Table:
    return Table(SCORE_HEADINGS, [score_cells(name, score) for name, score in scores.items()])


def accuracy_table(results: Iterable[Result]) -> Table:
    rows = []
    origins = []
    for result in results:
        if result.accuracy:
            rows.append(score_cells(result.id, result.accuracy))
            origins.append(result.provenance.reused_from)
    return with_origins(Table(SCORE_HEADINGS, rows), origins)


def latency_table(load: FixedLengthResult | AgenticResult) -> Table:
    headings = ["ms"]
    for statistic in _SHOWN_STATISTICS:
        headings.append(f">{statistic}")

    rows = []
    for latency in LATENCIES:
        measured = load.milliseconds(latency).statistics
        row = [latency.upper()]
        for statistic in _SHOWN_STATISTICS:
            row.append(number(measured.get(statistic)))
        rows.append(row)
    return Table(headings, rows)


def notes_table(results: Iterable[Result]) -> Table:
    rows = []
    for result in results:
        rows += [(result.id, note) for note in result.notes]
    return Table(("Point", "Note"), rows)
