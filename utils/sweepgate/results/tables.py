"""Tables as plain cells, so that the terminal and Markdown show the same thing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sweepgate.findings import Finding, Place, count
from sweepgate.plan.jobs import Job, Plan
from sweepgate.results.export import energy
from sweepgate.results.records import Result
from sweepgate.results.scores import Score

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&#@$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|(?<=\w):(?=//|\w+:)|(?<=www)\.")


def plain(text: object) -> str:
    """Text that Markdown shows as typed, on one line: no markup, link or mention."""

    def entity(match: re.Match[str]) -> str:
        # GitHub finds mentions after it decodes entities, so these also need a break.
        return f"&#{ord(match[0])};{'&#8203;' if match[0] in '@#:.' else ''}"

    return _MARKDOWN_SYNTAX.sub(entity, " ".join(str(text).split()))


@dataclass(frozen=True)
class Table:
    # A heading that starts with ">" is that of a column of numbers.
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self, most_bytes: int = 10**9) -> str:
        lines = [_line(heading.lstrip(">") for heading in self.headings)]
        lines.append(_line("--:" if heading.startswith(">") else "---" for heading in self.headings))
        room = most_bytes - sum(map(len, lines)) - 60
        for shown, row in enumerate(self.rows):
            line = _line(plain(cell[:1000]) for cell in row)
            if (room := room - len(line.encode()) - 1) < 0:
                return "\n".join([*lines, "", f"... and {count(len(self.rows) - shown, 'more row')}."])
            lines.append(line)
        return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def number(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def plan_table(plan: Plan) -> Table:
    def script(job: Job) -> str:
        if job.driver == "launcher":
            return "(the runner's launcher)"
        name = (job.script or "(missing)").removeprefix("benchmarks/")
        return f"{name} (self-driven)" if job.driver == "script" else name

    rows = [
        (
            job.id,
            job.runner,
            str(job.gpus),
            *(" ".join(str(t.conc) for t in ts) or "-" for ts in (job.points, job.evals)),
            script(job),
        )
        for job in plan.jobs
    ]
    return Table(("Job", "Runner", ">GPUs", "Points", "Evals", "Script"), rows)


def change_table(plan: Plan) -> Table:
    rows = []
    for change in plan.changes:
        lines = [*change.config, *(f"Edit {path}" for path in change.files)]
        for diff in change.commands:
            lines.append(f"Server command of {', '.join(diff.points) or 'every point'}:")
            lines += [*(f"- {part}" for part in diff.removed), *(f"+ {part}" for part in diff.added)]
        rows += [("" if index else change.config_key, line) for index, line in enumerate(lines)]
    return Table(("Config", "What changed"), rows)


def plan_totals(plan: Plan) -> str:
    points, evals = (sum(len(getattr(job, kind)) for job in plan.jobs) for kind in ("points", "evals"))
    state = f" at {plan.commit[:12]}" if plan.commit else ""
    edits = " with uncommitted edits" if plan.dirty else ""
    return f"{count(len(plan.jobs), 'job')}, {count(points, 'point')}, {count(evals, 'eval')}{state}{edits}"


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


def findings_table(findings: Iterable[Finding]) -> Table:
    rows = [
        (f.severity, str(Place(f.file, f.line)), f.message, f.remedy)
        for f in sorted(findings, key=lambda f: f.severity)
    ]
    return Table(("Severity", "Where", "What", "Remedy"), rows)


def problem_table(results: Sequence[Result], missing: Iterable[str] = ()) -> Table:
    rows: list[Sequence[str]] = [
        (r.id, r.status, r.failure.summary, r.failure.diagnosis.quote or "") for r in results if r.failure
    ]
    rows += [(name, "missing", "no result was delivered", "") for name in missing]
    rows += [(result.id, "note", note, "") for result in results for note in result.notes]
    return Table(("Point", "Status", "Cause", "Log"), rows)


def markdown_sections(sections: Mapping[str, Table], most_bytes: int = 10**9) -> str:
    """Titled tables within a size limit. Short ones stay whole, and the long ones share what is left."""
    filled = {title: table for title, table in sections.items() if table.rows}
    parts: dict[str, str] = {}
    for title in sorted(filled, key=lambda title: len(filled[title].markdown())):
        heading = f"### {plain(title[:200])}\n\n"
        parts[title] = heading + filled[title].markdown(most_bytes // (len(filled) - len(parts)) - len(heading) - 2)
        most_bytes -= len(parts[title].encode()) + 2
    return "\n\n".join(parts[title] for title in filled)
