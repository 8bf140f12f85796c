"""A measurement counts once, however many runs reuse it."""

import json

import pytest

from made_up import compared, day, eval_result, measurement, nights, plan_of, point_result, run, said, score
from sweepgate.config.settings import Margins
from sweepgate.render.verdicts import comparison_tables
from sweepgate.results.history import History
from sweepgate.results.history_search import latest_runs, runs_before
from sweepgate.results.measurements import run_of
from sweepgate.results.records import Provenance
from sweepgate.results.runs import Details, Origin, measurements_in
from sweepgate.results.stores import Folder
from sweepgate.verdict.trends import find_trends, series_in, series_of


def reused(throughput, name="a", conc=1, **fields):
    return measurement(name, conc, throughput=throughput, details=Details(origin=Origin(run="first")), **fields)


def reusing(throughput, days, **fields):
    """A run on each of the days, each of another commit."""
    return [run(reused(throughput, **fields), on=on, commit=f"commit-{on}") for on in days]


def stored(folder, *runs):
    history = History(Folder(folder))
    for each in runs:
        history.add(each)
    return history


def throughputs(runs):
    return [each.metrics.total_tokens_per_gpu_second for each in measurements_in(runs)]


def baseline_names(comparison):
    return [baseline.run for baseline in comparison.baselines]


def run_with(*results, commit):
    return run_of(plan_of(*results, commit=commit), list(results), commit)


def taken_over(result, on):
    provenance = result.provenance.model_copy(update={"reused_from": "first", "reused_at": day(on)})
    return result.model_copy(update={"provenance": provenance})


def measured_results():
    provenance = Provenance(server="first-server", reuse_key="key", commit="old")
    return [
        point_result(finished=day(1), provenance=provenance),
        eval_result(score(90), finished=day(1), provenance=provenance),
    ]


def test_a_run_that_only_reuses_is_stored_once_under_its_own_time_and_commit(tmp_path):
    results = measured_results()
    merge = run_with(*(taken_over(result, on=5) for result in results), commit="merge")
    history = stored(tmp_path, run_with(*results, commit="old"), merge, merge)

    headers = [each.header for each in history.newest_first()]
    assert [(header.commit, header.time) for header in headers] == [("merge", day(5)), ("old", day(1))]
    [_, read_back] = latest_runs(history, lambda _: True, 10)
    assert read_back.measurements[0].details.origin == Origin(run="first", commit="old", time=day(1))

    # The first release refuses a row with a field that it lacks.
    of_original, of_merge = (json.loads(file.read_text()) for file in sorted(tmp_path.glob("runs/*")))
    assert of_merge["measurements"] == of_original["measurements"]


def test_reusing_runs_do_not_crowd_the_reruns_out(tmp_path):
    reruns = nights(100, 100.3, 99.8, 100.1, 99.9)
    history = stored(tmp_path, *reruns, *reusing(99.9, range(5, 40)))
    head = run(measurement(throughput=99))

    with_copies = compared(head, history=runs_before(history, [head]))
    assert with_copies.curves == compared(head, history=reruns).curves
    assert with_copies.curves[0].noise == "reruns"

    [series] = series_in(latest_runs(history, lambda _: True, 5)).values()
    assert [sample.run.time for sample in series] == [day(on) for on in range(5)]


def test_reusing_runs_do_not_crowd_out_the_reruns_of_the_runner(tmp_path):
    other_model = measurement().setup.model_copy(update={"model": "org/other"})
    others = nights(50, 50.1, 49.9, 50.2, name="b", setup=other_model)
    history = stored(tmp_path, *others, *reusing(100, range(5, 40)))
    head = run(measurement(throughput=99))
    assert compared(head, history=runs_before(history, [head])).curves[0].noise == "runner"


def test_one_odd_measurement_is_no_step_however_often_it_is_reused():
    history = [*nights(100, 100.1, 99.9, 80), *reusing(80, range(4, 9))]
    assert find_trends(series_in(history), Margins()) == []


def test_a_reused_head_keeps_the_place_of_its_measurement_in_the_trend():
    [series] = series_of(reusing(100, [9]), nights(99, 100, 101, 102)).values()
    assert [sample.run.name for sample in series] == ["day-0", "day-1", "day-2", "day-3"]


def test_a_merge_is_the_one_sample_of_its_pull_requests_measurement():
    history = [*nights(80, fingerprint="old"), *reusing(100, [3, 4], fingerprint="new")]
    comparison = compared(run(measurement(throughput=90)), history=history)
    assert (comparison.verdict, baseline_names(comparison)) == ("worse", ["day-3"])


@pytest.mark.parametrize(("second_recipe", "baseline"), [("v2", "day-0"), ("v1", "day-1")])
def test_a_revert_brings_its_baseline_back_but_no_copy_displaces_a_rerun(second_recipe, baseline):
    history = [*nights(100, fingerprint="v1"), *nights(110, start=1, fingerprint=second_recipe)]
    history += reusing(100, [2], fingerprint="v1")
    assert baseline_names(compared(run(measurement(throughput=100.5)), history=history)) == [baseline]


def test_a_reused_point_is_judged_against_the_newest_other_measurement():
    comparison = compared(reusing(100, [9]), history=nights(99, 100, 110))
    assert (comparison.verdict, baseline_names(comparison), comparison.notes) == ("worse", ["day-2"], ())


def test_a_change_that_history_already_holds_is_said_to_be_old():
    comparison = compared(reusing(100, [9]), history=nights(110, 100))
    assert baseline_names(comparison) == ["day-0"]
    assert "already in history, in day-1" in comparison.notes[0].text


def test_reuse_of_one_point_does_not_hide_the_newer_baseline_of_another():
    history = [*nights(100), *nights(200, start=1, conc=2)]
    comparison = compared(run(reused(100), measurement(conc=2, throughput=150)), history=history)
    assert (comparison.verdict, baseline_names(comparison)) == ("worse", ["day-1"])


def test_rows_have_lost_a_point_that_the_last_stored_run_reused():
    history = [*nights(100), run(reused(100), measurement(conc=2, throughput=200), on=1)]
    head = run(measurement(conc=2, throughput=201), lists_failures=False)
    assert list(compared(head, history=history).lost) == ["a/c1"]


@pytest.mark.parametrize(
    "sides",
    [
        {"head": reusing(100, [9]), "history": nights(100)},
        {"head": reusing(100, [9]), "history": reusing(100, [3, 4])},
        {"head": reusing(100, [9]), "base": nights(100)},
        {"head": nights(100), "base": reusing(100, [9])},
        {"head": reusing(100, [8, 9]), "base": reusing(100, [3])},
    ],
)
def test_a_point_whose_only_baseline_is_itself_is_untested(sides):
    comparison = compared(**sides)
    assert (comparison.points, comparison.same_measurement, comparison.fails) == ((), {"a/c1": "first"}, False)
    assert "Not compared: 1 point with no baseline but the same measurement." in said(comparison)
    [row] = comparison_tables(comparison)["Not compared"].rows
    assert row == ("a/c1", "untested", "its only baseline is the same measurement, made by first")


def test_points_that_both_sides_share_do_not_dilute_the_change_of_their_curve():
    base = run(measurement(throughput=100), measurement(conc=2, throughput=200), on=0)
    comparison = compared(run(reused(100), measurement(conc=2, throughput=180)), base)
    assert comparison.curves[0].change == pytest.approx(-0.1)
    assert comparison.reused == {"a/c1": "first"}


@pytest.mark.parametrize(
    ("base", "head", "change"),
    [
        (nights(100), [*reusing(100, [8]), *nights(90, start=9)], -0.1),
        (nights(100, 125), reusing(100, [8]), -0.2),
        (nights(100, 64), [*reusing(100, [8]), *nights(40, start=9)], -0.5),
    ],
)
def test_a_measurement_stays_on_one_side_only(base, head, change):
    comparison = compared(head, base)
    assert comparison.curves[0].change == pytest.approx(change)
    assert any("counts only for" in note.text for note in comparison.notes)


def test_a_flag_follows_the_measurement_into_the_runs_that_reuse_it(tmp_path):
    partly_new = run(reused(80), measurement(conc=2, throughput=200), on=2)
    history = stored(tmp_path, *nights(100, 80), partly_new)
    head = run(measurement(throughput=99), measurement(conc=2, throughput=199))

    history.flag(history.names[1], "a bad node")
    assert throughputs(runs_before(history, [head])) == [100, 200]
    assert throughputs(latest_runs(history, lambda _: True, 10)) == [100, 200]
    history.flag(history.names[1], None)
    assert throughputs(runs_before(history, [head])) == [100, 80, 80, 200]


def test_a_flag_on_a_reusing_run_reaches_other_copies_and_spares_the_run_that_measured(tmp_path):
    history = stored(tmp_path, *nights(100), *reusing(100, [1, 2]))
    history.flag(history.names[1], "a bad merge")
    assert [each.time for each in latest_runs(history, lambda _: True, 10) if each.measurements] == [day(0)]


def test_a_flagged_point_or_score_is_not_offered_for_reuse_by_another_run(tmp_path):
    results = measured_results()
    again = run_with(*(taken_over(result, on=5) for result in results), commit="later")
    history = stored(tmp_path, run_with(*results, commit="old"), again)
    assert len(history.whole_results(day(0))) == 4

    history.flag(history.names[0], "a bad node")
    assert history.whole_results(day(0)) == []
    assert all(history.is_flagged(result) for result in results)


def test_a_point_that_a_given_base_lacks_is_new_whatever_history_holds():
    comparison = compared(reusing(100, [9]), base=nights(50, name="b"), history=nights(100))
    assert (comparison.new, comparison.same_measurement) == (("a/c1",), {})
