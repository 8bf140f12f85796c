"""Shows a finished run."""

from sweepgate.base.findings import InputError, Place
from sweepgate.cli.answering import show_answer
from sweepgate.cli.console import report, say
from sweepgate.cli.terminal import print_json
from sweepgate.config.project import Project
from sweepgate.render.answer import answer_of
from sweepgate.render.costs import spent_text
from sweepgate.render.curve_table import curve_table, failure_table
from sweepgate.render.history_faults import file_faults
from sweepgate.render.results import accuracy_table, speed_table
from sweepgate.render.server_metrics import server_table_of_results
from sweepgate.render.verdicts import comparison_tables
from sweepgate.results.folder import RunFolder
from sweepgate.results.fresh_runs import fresh_run
from sweepgate.results.history import History
from sweepgate.results.history_search import runs_before
from sweepgate.results.records import Failure, Result
from sweepgate.results.runs import Run
from sweepgate.verdict.judge import Judgement, judge

_HINT = "Every point is in `sweepgate report`. With --details they are printed here."
# So many results still make a short table, which is what the person who has just measured them came for.
_MOST_RESULTS_SHOWN = 24


def show_results(folder: RunFolder, style: str, project: Project | None = None, *, unfold: bool = False) -> int:
    """Print the answer, or the results as JSON. Returns 0 if all are ok, or else 1, whatever the verdict.

    With a `project`, the run is judged against its history. Each note and failure goes to standard error first.
    """
    results = folder.results()
    run = fresh_run(folder.plan(), results, str(folder.path), folder.path)
    for result in results:
        for note in result.notes:
            say(f"note: {result.id}: {note}")
        if result.failure:
            say(f"{result.id}: {result.status}: {result.failure.summary}")
            _show_evidence(result.failure, folder)

    if style == "json":
        stored = [result.as_data() for result in results]
        print_json({"version": 1, "folder": str(folder.path), "results": stored})
        if run.spent and run.spent.reused:
            say(spent_text(run.spent))
    else:
        _show_answer(run, results, style, project, unfold)
    say(f"Results are in {folder.path}")

    all_ok = all(result.status == "ok" for result in results)
    return 0 if all_ok else 1


def _show_answer(run: Run, results: list[Result], style: str, project: Project | None, unfold: bool) -> None:
    judgement, faults = _against_history(run, project) if project else (None, [])
    answer = answer_of([run], judgement, history_faults=faults)
    comparison = judgement.comparison if judgement else None

    measured = {
        "Speed": speed_table(results),
        "Server metrics": server_table_of_results(results),
        "Accuracy": accuracy_table(results),
    }
    details = measured | {"Failures": failure_table(answer)}
    if comparison:
        details |= comparison_tables(comparison)
    curves = curve_table(answer, [run], comparison)

    is_small = len(results) <= _MOST_RESULTS_SHOWN
    if is_small and not unfold and style != "markdown":
        show_answer(answer, curves, measured, style, unfold=True, hint=_HINT)
    else:
        show_answer(answer, curves, details, style, unfold=unfold, hint=_HINT)


def _against_history(run: Run, project: Project) -> tuple[Judgement | None, list[str]]:
    """The judgement, if history has a baseline, and what was wrong with history. The results stand without it."""
    try:
        history = History.of(project)
        past = runs_before(history, [run])
    except InputError as error:
        report(finding.as_warning() for finding in error.findings)
        return None, [f"History could not be used: {error.findings[0].message}."]
    except OSError as error:
        return None, [f"History could not be used: {error}."]
    judgement = judge([run], project.settings.margins, history=past)
    report(history.warnings)
    return judgement if judgement.has_baseline else None, file_faults(history)


def _show_evidence(failure: Failure, folder: RunFolder) -> None:
    """The line that names the cause, or the log's tail if none does, and where to read on."""
    diagnosis = failure.diagnosis
    if diagnosis.tail:
        for line in diagnosis.tail:
            say(f"  | {line}")
    elif diagnosis.quote:
        say(f"  | {diagnosis.quote}")
    if failure.log:
        place = Place(str(folder.path / failure.log), diagnosis.line or 0)
        say(f"  in {place}")
