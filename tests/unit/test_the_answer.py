"""What the answer says, whichever way it is shown."""

import shlex
from pathlib import Path

import pytest

from helpers import MASTER, config
from made_up import curve, eval_result, measurement, nights, plan_of, point_result, run, score
from sweepgate.base.git import Git
from sweepgate.config.project import Project
from sweepgate.config.settings import Margins
from sweepgate.config.tree import Tree
from sweepgate.render.answer import answer_of
from sweepgate.render.report.html import render_html
from sweepgate.results.folder import RunFolder
from sweepgate.results.fresh_runs import fresh_run
from sweepgate.results.records import Provenance
from sweepgate.selection.planner import make_plan
from sweepgate.selection.selection import Selection
from sweepgate.verdict.judge import judge

NOISE = (1.0, 1.002, 0.998)


def repeats(speeds, start=0):
    """Three launches. `speeds` has the throughput of each curve, or of each of its points."""
    runs = []
    for repeat, noise in enumerate(NOISE):
        points = []
        for name, speed in speeds.items():
            of_points = speed if isinstance(speed, list) else [speed] * 3
            for conc, throughput in enumerate(of_points, 1):
                points.append(measurement(name, conc, throughput=throughput * noise * (1 + start / 1e5)))
        runs.append(run(*points, on=start + repeat))
    return runs


def answer(base, head):
    head_runs = repeats(head, start=10)
    return answer_of(head_runs, judge(head_runs, Margins(), base=repeats(base)))


def failed(message, conc=2, of_curve=None, **failure):
    return point_result(of_curve, conc, status="failed", failure={"phase": "load", "message": message} | failure)


def answer_to(*results, folder=None):
    return answer_of([fresh_run(plan_of(*results, commit="c" * 40), list(results), "head", folder)])


def test_it_names_each_curve_that_moved_with_the_worst_first():
    found = answer(dict.fromkeys("abcd", 100), {"a": 120, "b": 90, "c": 70, "d": 100})
    assert found.sentence == (
        "Verdict: worse. Of 4 curves compared, 2 got worse, 1 got better and 1 is within the margins. Nothing failed."
    )
    assert [str(line) for line in found.lines] == [
        "Worse: c: throughput -30.0%.",
        "Worse: b: throughput -10.0%.",
        "Better: a: throughput +20.0%.",
    ]
    assert "day-2" in found.baseline


def test_many_lines_of_one_kind_are_counted_and_hide_no_other_kind():
    base = {f"curve-{number}": 100 for number in range(13)}
    found = answer(base, dict.fromkeys(base, 80) | {"curve-0": 130})
    assert [str(line) for line in found.lines[5:]] == [
        "Worse: and 7 more curves.",
        "Better: curve-0: throughput +30.0%.",
    ]
    assert len(found.all_lines) == 13


def test_a_point_that_lost_is_named_though_its_curve_did_not():
    (line,) = answer({"a": [100] * 8}, {"a": [102] * 7 + [85]}).lines
    assert str(line).startswith("Worse: a: throughput -15.0% at concurrency 8, though not the curve as a whole.")


def test_a_loss_that_noise_could_explain_is_named_with_what_settles_it():
    head = [run(measurement(throughput=96.5))]
    found = answer_of(head, judge(head, Margins(), history=nights(100)))
    assert found.sentence == "Verdict: inconclusive. The one curve compared may be worse. Nothing failed."
    assert str(found.lines[0]).startswith("Maybe worse: a: throughput -3.5%. Noise could explain the loss; ")
    assert "repeat" in found.lines[0].text


def test_without_a_baseline_it_still_answers_for_failures_and_cost():
    timed = point_result(conc=1, provenance={"seconds": {"measure": 900}})
    found = answer_to(
        timed, failed("the server died", log="servers/a/server.log", diagnosis={"line": 7, "quote": "OOM"})
    )
    assert found.sentence == "Verdict: untested. 1 point failed. There is no baseline to compare with."
    assert "used 1.0 GPU-hours" in found.cost
    (line,) = found.lines
    assert (str(line), line.quote) == ("Failed: alpha/1000_100/tp4/c2: the server died.", "OOM")
    assert line.log == "servers/a/server.log:7"
    assert line.command == "sweepgate run alpha/1000_100/tp4/c2 --head-ref cccccccccccc --no-evals"


def test_a_run_folder_is_reproduced_from_its_plan():
    (line,) = answer_to(failed("died", log="a.log"), folder=Path("my runs")).lines
    assert line.log == "my runs/a.log"
    assert line.command == "sweepgate run alpha/1000_100/tp4/c2 'my runs/plan.json' --no-evals"


def test_like_failures_share_a_line_and_a_gate_comes_first():
    other = curve("beta")
    gate = eval_result(score(10), other, status="failed", failure={"phase": "eval", "message": "it scored 0.1"})
    lossy = [failed(f"{conc} of 20 requests failed", conc) for conc in (1, 2, 4)]
    found = answer_to(point_result(other), *lossy, gate)
    assert found.summary.startswith("1 accuracy gate and 4 points failed.")
    assert [line.text for line in found.lines] == [
        "it scored 0.1.",
        "1 of 20 requests failed. Likewise 2 more points.",
        "its config failed the accuracy gate.",
    ]
    assert found.lines[2].command is None


def test_a_file_of_rows_has_no_cost_and_cannot_say_that_nothing_failed():
    found = answer_of([run(measurement(throughput=1), lists_failures=False)])
    assert (found.cost, found.summary) == ("", "There is no baseline to compare with. No failure is recorded.")


def test_history_that_could_not_be_used_is_said():
    faults = ("History's file a.json is left out.", "History has no run of a.")
    assert answer_of(nights(100), history_faults=faults).caveats == faults


def test_results_that_left_no_timing_have_an_unknown_cost_and_not_one_of_zero():
    assert answer_to(point_result()).cost == "Measuring 1 result left no timing, so its cost is unknown."


@pytest.mark.parametrize("of_folder", [False, True])
@pytest.mark.parametrize("task", ["alpha/8k1k/tp8/c16", "alpha/8k1k/tp8/c16/eval", "alpha/8k1k/tp8/c4/eval"])
def test_the_command_selects_the_failed_task_and_no_other(repo, task, of_folder):
    repo.commit({MASTER: config("alpha", "tp: 8, conc-list: [4, 16, 160]")})
    plan, _ = make_plan(Project(Tree(Git(repo.path))), Selection(patterns=["alpha", task]))
    RunFolder(repo.path / "run").save_plan(plan)
    found = answer_of([fresh_run(plan, [], "head", Path("run") if of_folder else None)])
    repo.commit({MASTER: config("beta")})

    commands = {failure.subject: failure.command for line in found.lines for failure in line.failures}
    _, _, *selection = shlex.split(commands[task])
    assert repo.planned(*selection) == [task]


def test_a_base_that_was_measured_for_the_comparison_adds_its_failures_and_its_cost():
    timed = {"seconds": {"measure": 900}}
    broken = failed("died", log="a.log").model_copy(update={"provenance": Provenance(**timed)})
    base = fresh_run(plan_of(broken), [broken], "base", Path("base-1"))
    head = [fresh_run(plan_of(broken), [point_result(provenance=timed)], "head")]
    judgement = judge(head, Margins(), base=[base])
    found = answer_of(head, judgement, base=[base])
    assert found.summary.startswith("1 point failed.")
    (line,) = found.lines
    assert (line.text, line.log, found.caveats) == ("in the base: died.", "base-1/a.log", ())
    assert "base-1/plan.json" in line.command
    assert "used 2.0 GPU-hours" in found.cost
    assert "base-1/a.log" in render_html(head, judgement, base=[base])
