"""A line for each way in which points and evals failed, with the log and the command that reproduces it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from sweepgate.base.findings import count
from sweepgate.render.answer_lines import Line, shortened
from sweepgate.results.measurements import WITHHELD
from sweepgate.results.runs import Measurement, Run
from sweepgate.verdict.comparison import Comparison
from sweepgate.verdict.overall import curve_of

_NUMBER = re.compile(r"\d+(\.\d+)?")


def failure_lines(head: Sequence[Run], comparison: Comparison | None, base: Sequence[Run] = ()) -> list[Line]:
    """Accuracy gates come first, and points that were skipped or withheld after the failures that caused that."""
    failures = _each_failure(head, comparison)
    for name, failure in _each_failure(base, None).items():
        failures.setdefault(name, replace(failure, text=f"in the base: {failure.text}"))

    groups: dict[tuple[bool, str], list[Line]] = {}
    for failure in failures.values():
        # Like failures differ only in their numbers, such as a score or how many requests were lost.
        pattern = _NUMBER.sub("", failure.text.replace(failure.subject, ""))
        groups.setdefault((is_eval(failure.subject), pattern), []).append(failure)
    return [_as_one(group) for group in sorted(groups.values(), key=_rank)]


def _each_failure(runs: Sequence[Run], comparison: Comparison | None) -> dict[str, Line]:
    """By the id of the point or eval."""
    failures: dict[str, Line] = {}
    problems = set()
    for run in runs:
        for measurement in run.measurements:
            if measurement.problem:
                problems.add(measurement.problem)
                failures.setdefault(measurement.id, _failure(measurement, run))

    # These are the points whose failure shows only beside the baseline or another repeat, such as an absent row.
    lost = comparison.lost if comparison else {}
    for name, why in lost.items():
        if why not in problems:
            failures.setdefault(name, Line("failed", name, why, curve=curve_of(name)))
    return failures


def is_eval(task_id: str) -> bool:
    return task_id.endswith("/eval")


def _failure(measurement: Measurement, run: Run) -> Line:
    assert measurement.problem
    return Line(
        "failed",
        measurement.id,
        measurement.problem.removeprefix("failed: "),
        curve=measurement.curve,
        quote=shortened(measurement.quote) if measurement.quote else None,
        log=run.logs.get(measurement.id),
        command=_reproducing_command(measurement, run),
    )


def _reproducing_command(measurement: Measurement, run: Run) -> str | None:
    """None for a row of a result file, which names no config, and for a point that did not itself go wrong."""
    if not measurement.curve_id or measurement.problem == WITHHELD:
        return None
    words = ["sweepgate", "run", measurement.id]
    if run.plan_file:
        # Only the plan knows the image and the variables that an experiment gave this side.
        words.append(run.plan_file)
    elif run.commit and not run.dirty:
        words += ["--head-ref", run.commit[:12]]
    if not measurement.is_eval:
        # A point's id also selects the eval at its concurrency.
        words.append("--no-evals")
    return shlex.join(words)


def _rank(group: list[Line]) -> tuple[bool, bool, int]:
    first = group[0]
    follows_another = first.text == WITHHELD or first.text.startswith("skipped")
    return follows_another, not is_eval(first.subject), -len(group)


def _as_one(group: list[Line]) -> Line:
    first = group[0]
    text = shortened(first.text).removesuffix(".") + "."
    if len(group) > 1:
        noun = "more eval" if is_eval(first.subject) else "more point"
        text += f" Likewise {count(len(group) - 1, noun)}."
    return replace(first, text=text, failures=tuple(group))
