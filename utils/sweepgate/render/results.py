"""Results as tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sweepgate.inferencex.export import energy
from sweepgate.render.tables import Table, number
from sweepgate.results.records import Result
from sweepgate.results.scores import Score


def speed_table(results: Iterable[Result]) -> Table:
    """Only valid points show numbers."""
    rows = []
    for result in results:
        if result.is_eval:
            continue
        load = result.load or {}
        shown = load if result.status == "ok" else {}
        total, tpot = shown.get("total_token_throughput"), shown.get("median_tpot_ms")
        speeds = (total and total / result.curve.gpus, tpot and 1000 / tpot, shown.get("median_ttft_ms"), tpot)
        requests = f"{load['completed']}/{load['num_prompts']}" if "completed" in load else "-"
        joules = number(energy(result).get("joules_per_output_token"), 3)
        rows.append((result.id, result.status, requests, *map(number, speeds), joules))
    headings = ("Point", "Status", ">Requests", ">tok/s/GPU", ">tok/s/user", ">TTFT ms", ">TPOT ms", ">J/output tok")
    shown_columns = len(headings) - all(row[-1] == "-" for row in rows)
    return Table(headings[:shown_columns], [row[:shown_columns] for row in rows])


def score_table(scores: Mapping[str, Score]) -> Table:
    def percent(part: int | None, whole: int) -> str:
        return f"{part / whole:.1%}" if part is not None and whole > 0 else "-"

    rows = [
        (
            name,
            score.task,
            "failed" if score.fault() else "passed",
            f"{score.correct}/{score.answered}",
            number(score.value, 3),
            " to ".join(number(end, 3) for end in score.interval or ()) or "-",
            "-" if score.floor is None else str(score.floor),
            percent(score.invalid, score.answered),
            percent(score.truncated, score.answered),
            number(score.failed_requests, 0),
        )
        for name, score in scores.items()
    ]
    headings = ("Eval", "Task", "Gate", ">Right", ">Score", "95% interval", ">Floor", ">Invalid", ">Cut off")
    return Table((*headings, ">Failed requests"), rows)


def accuracy_table(results: Iterable[Result]) -> Table:
    return score_table({result.id: result.accuracy for result in results if result.accuracy})


def latency_table(load: Mapping[str, Any]) -> Table:
    statistics = ("mean", "median", "p90", "p99")
    rows = [
        (name.upper(), *(number(load.get(f"{s}_{name}_ms")) for s in statistics))
        for name in ("ttft", "tpot", "itl", "e2el")
    ]
    return Table(("ms", *(f">{name}" for name in statistics)), rows)


def problem_table(results: Sequence[Result], missing: Iterable[str] = ()) -> Table:
    rows: list[Sequence[str]] = [
        (r.id, r.status, r.failure.summary, r.failure.diagnosis.quote or "") for r in results if r.failure
    ]
    rows += [(name, "missing", "no result was delivered", "") for name in missing]
    rows += [(result.id, "note", note, "") for result in results for note in result.notes]
    return Table(("Point", "Status", "Cause", "Log"), rows)
