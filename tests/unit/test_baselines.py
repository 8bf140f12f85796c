"""Which measurement a point is judged against, and which points are lost."""

import pytest

from made_up import SETUP, compared, day, measurement, nights, run
from sweepgate.render.verdicts import against
from sweepgate.results.runs import Details

QUIET = (100, 100.15, 99.9, 100.05, 99.8, 100.1)
CURVE = "key/1k1k/tp8"


def changes(comparison):
    return {change.id: round(change.change, 3) for change in comparison.curves}


def baseline_runs(comparison):
    return [baseline.run for baseline in comparison.baselines]


def of_setup(throughput, name=CURVE, **fields):
    return measurement(name, throughput=throughput, setup=SETUP.model_copy(update=fields))


def row(throughput, conc=1, name="org/m", **fields):
    """A point of a file of result rows, which has no id."""
    return measurement(None, conc, throughput=throughput, setup=SETUP.model_copy(update={"model": name}), **fields)


def rows(*points, **fields):
    return run(*points, lists_failures=False, **fields)


def test_a_later_run_is_no_baseline():
    comparison = compared(run(measurement(throughput=50), on=2), history=nights(100) + nights(10, start=3))
    assert (baseline_runs(comparison), changes(comparison)) == (["day-0"], {"a": -0.5})


def test_a_head_that_history_knows_is_judged_as_of_its_stored_time_and_not_against_itself():
    history = [run(of_setup(throughput), on=night) for night, throughput in enumerate((100, 50, 10))]
    copied_today = rows(row(50.0000000001), on=100)
    assert baseline_runs(compared(copied_today, history=history)) == ["day-0"]


def test_storing_a_run_does_not_change_its_comparison():
    head = run(measurement(throughput=90))
    assert compared(head, history=[*nights(*QUIET), head]) == compared(head, history=nights(*QUIET))


@pytest.mark.parametrize(("odd", "head", "verdict"), [(115, 100.11, "equivalent"), (50, 90, "worse")])
def test_an_odd_newest_run_gives_way_to_the_one_before(odd, head, verdict):
    comparison = compared(run(measurement(throughput=head)), history=nights(*QUIET, odd))
    assert (comparison.verdict, baseline_runs(comparison)) == (verdict, ["day-5"])
    assert "day-6, is far from earlier runs" in comparison.notes[0].text


def test_a_head_that_is_like_the_odd_run_is_neither_blamed_nor_cleared():
    comparison = compared(run(measurement(throughput=50.01)), history=nights(*QUIET, 50))
    assert (comparison.verdict, comparison.to_confirm, baseline_runs(comparison)) == ("inconclusive", ("a",), ["day-6"])


@pytest.mark.parametrize(
    "later",
    [nights(115, start=6, fingerprint="new"), nights(115, 115.1, start=6)],
    ids=["by a new recipe", "seen twice"],
)
def test_a_real_gain_is_the_baseline(later):
    assert compared(run(measurement(throughput=100.02)), history=nights(*QUIET) + later).verdict == "worse"


def test_the_baseline_is_named_with_what_else_differs():
    old = measurement(throughput=1, details=Details(image="v1", node="n1", method="ours"))
    new = measurement(throughput=2, details=Details(image="v2", node="n1"))
    comparison = compared(run(new), history=[run(old, on=3, commit="0123456789abcdef", dirty=True)])
    [baseline] = comparison.baselines
    assert (baseline.time, baseline.differences) == (day(3), ("image: v1, then v2",))
    assert against(comparison) == "The baseline is day-3 (0123456789ab with uncommitted edits, 2026-01-04)."


@pytest.mark.parametrize(
    ("stored", "is_baseline"),
    [
        ({"model": "ORG/M"}, True),
        ({"model": "/models/m/"}, True),
        ({"model": "/cache/models--org--m/snapshots/0a1b"}, True),
        ({"engine": "sglang", "runner": "cluster:lab-2"}, True),
        ({"model": "org/m-8b"}, False),
        ({"model": "other/m"}, False),
        ({"gpu": "h200"}, False),
    ],
)
def test_a_config_keeps_its_history_unless_its_model_or_gpu_changes(stored, is_baseline):
    comparison = compared(run(of_setup(2)), history=[run(of_setup(1, **stored), on=1)])
    assert changes(comparison) == ({CURVE: 1} if is_baseline else {})


def test_another_config_with_the_same_setup_is_no_baseline():
    assert compared(run(of_setup(2)), history=[run(of_setup(1, "other/1k1k/tp8"), on=1)]).verdict == "untested"


def sibling(throughput, suffix, variant, *siblings, **fields):
    return measurement(
        CURVE + suffix, throughput=throughput, details=Details(variant=variant, siblings=siblings), **fields
    )


@pytest.mark.parametrize(
    ("stored", "head", "expected"),
    [
        ([sibling(100, "", "A")], [sibling(50, "", "B")], {CURVE: -0.5}),
        ([sibling(100, "", "A")], [sibling(50, "", "B", "A"), sibling(110, "-a", "A", "B")], {f"{CURVE}-a": 0.1}),
        ([sibling(100, "", "A")], [sibling(50, "", "B", "A")], {}),
        ([sibling(50, "", "B", "A"), sibling(100, "-a", "A", "B")], [sibling(110, "", "A")], {CURVE: 0.1}),
        ([sibling(50, "", "B", "A")], [sibling(110, "", "A")], {}),
        (
            [sibling(100, "-a", "A", "B"), sibling(10, "-b", "B", "A")],
            [sibling(110, "-c", "C", "B"), sibling(12, "-b", "B", "C")],
            {f"{CURVE}-c": 0.1, f"{CURVE}-b": 0.2},
        ),
        (
            [sibling(100, "-a", "A", "B"), sibling(10, "-b", "B", "A")],
            [sibling(110, "-a", "A2", "B2"), sibling(12, "-b", "B2", "A2")],
            {f"{CURVE}-a": 0.1, f"{CURVE}-b": 0.2},
        ),
        (
            [sibling(100, "", None, fingerprint="f")],
            [sibling(50, "", "B", "A"), sibling(110, "-a", "A", "B", fingerprint="f")],
            {f"{CURVE}-a": 0.1},
        ),
        ([sibling(100, "", None)], [sibling(50, "", "B", "A")], {}),
    ],
    ids=[
        "a lone curve is edited",
        "a new sibling takes the id",
        "only that sibling is measured",
        "the sibling is removed",
        "only the removed sibling was measured",
        "one of two siblings is edited",
        "their config is edited",
        "the first release stored the fingerprint",
        "the first release stored too little to tell",
    ],
)
def test_siblings(stored, head, expected):
    assert changes(compared(run(*head), history=[run(*stored, on=1)])) == expected


def test_files_are_matched_by_what_they_hold():
    comparison = compared(
        [rows(row(20, name="b")), rows(row(50, name="a"))], [rows(row(100, name="a")), rows(row(10, name="b"))]
    )
    assert sorted(changes(comparison).values()) == [-0.5, 1]
    assert comparison.lost == {}


def test_a_repeat_on_other_gpus_is_kept_apart_and_named():
    head = [rows(row(100.1, details=Details(gpus=16))), rows(row(50, details=Details(gpus=24)))]
    comparison = compared(head, rows(row(100, details=Details(gpus=16))))
    assert list(changes(comparison).values()) == [0.001]
    assert comparison.new == ("org/m-fp8-lab-vllm/1k1k/tp8#2/c1",)
    assert "(org/m on 24 GPUs)" in comparison.notes[0].text


def test_repeats_of_different_images_are_no_good_news():
    head = [run(measurement(throughput=200 + pair, details=Details(image=f"v{pair // 2}"))) for pair in range(3)]
    comparison = compared(head, nights(*QUIET[:3]))
    assert (comparison.curves[0].verdict, comparison.verdict) == ("better", "inconclusive")


def test_a_point_that_failed_in_any_repeat_is_lost_and_worse():
    comparison = compared([*nights(200, 201), run(measurement(problem="failed: it died"))], nights(*QUIET[:3]))
    assert (comparison.verdict, comparison.lost) == ("worse", {"a/c1": "failed: it died"})


def test_a_new_point_that_failed_fails_without_being_worse():
    head = run(measurement(throughput=200), measurement("new", problem="failed: it died"))
    comparison = compared(head, run(measurement(throughput=100)))
    assert (comparison.verdict, comparison.fails) == ("inconclusive", True)


def test_a_point_that_lacks_a_metric_of_the_base_is_lost():
    comparison = compared(run(measurement(ttft=1.01)), run(measurement(throughput=1, ttft=1)))
    assert comparison.lost == {"a/c1": "it has no throughput, and the base has"}


def test_a_smaller_plan_is_no_loss():
    base = run(measurement("a", 1, throughput=1), measurement("a", 2, throughput=1))
    comparison = compared(run(measurement("a", 1, throughput=2)), base)
    assert (comparison.verdict, comparison.missing, comparison.fails) == ("better", ("a/c2",), False)


@pytest.mark.parametrize("where", ["base", "history"])
def test_rows_that_lack_a_point_of_their_curve_have_lost_it(where):
    before = [rows(row(1, conc=1), row(1, conc=2), on=1)]
    comparison = compared(rows(row(2, conc=1)), **{where: before})
    assert (comparison.verdict, list(comparison.lost)) == ("worse", ["org/m-fp8-lab-vllm/1k1k/tp8/c2"])


def test_a_point_that_history_dropped_long_ago_is_not_lost():
    history = [rows(row(1, conc=1), row(1, conc=2), on=1), rows(row(1.001, conc=1), on=2)]
    assert compared(rows(row(2, conc=1)), history=history).lost == {}


def test_rows_that_lack_a_whole_curve_pass_but_are_no_good_news():
    comparison = compared(rows(row(2)), rows(row(1), row(1, name="other")))
    assert (comparison.verdict, comparison.fails) == ("inconclusive", False)


def test_a_repeat_that_lacks_a_curve_of_the_other_repeats_has_lost_it():
    head = [rows(row(2), row(2, name="other")), rows(row(2.01))]
    assert list(compared(head, rows(row(1), row(1, name="other"))).lost) == ["other-fp8-lab-vllm/1k1k/tp8/c1"]


def test_rows_that_cannot_be_told_apart_are_not_compared_and_not_lost():
    comparison = compared(rows(row(2, conc=1), row(1, conc=2), row(3, conc=2)), rows(row(1, conc=1), row(1, conc=2)))
    assert (comparison.verdict, comparison.fails, len(comparison.invalid)) == ("inconclusive", False, 1)
