"""Odd data that must not turn a loss into good news, or into no news."""

import json

import pytest

from made_up import LOAD, compared, measurement, nights, run, said
from sweepgate.inferencex.reading import read_path
from sweepgate.results.history import History
from sweepgate.results.history_search import runs_before
from sweepgate.results.runs import Details
from sweepgate.results.stores import Folder

UNPROBED = Details(unprobed=True)


@pytest.fixture
def read(tmp_path):
    """The runs of a file that holds these records."""

    def write_and_read(*records):
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        file.write_text(json.dumps(records))
        return read_path(file)

    return write_and_read


def raw(conc, speed, **fields):
    return LOAD | {"model_id": "org/m", "max_concurrency": conc, "total_token_throughput": speed} | fields


def test_a_raw_file_that_a_crashed_client_never_wrote_is_a_lost_point(read):
    base = read(raw(4, 100)) + read(raw(64, 900))
    assert list(compared(read(raw(4, 150)), base).lost) == ["org/m/~900_100/whole-server/c64"]

    base += read(raw(4, 101)) + read(raw(64, 901))
    head = read(raw(4, 150)) + read(raw(64, 1400)) + read(raw(4, 151))
    assert list(compared(head, base).lost) == ["org/m/~900_100/whole-server/c64"]


def test_raw_files_that_were_stored_one_by_one_do_not_plan_each_other(read):
    history = read(raw(4, 100)) + read(raw(64, 900))
    comparison = compared(read(raw(4, 150)), history=history)
    assert (comparison.verdict, comparison.fails) == ("better", False)


def test_raw_files_without_a_model_are_good_news_only_against_a_given_base(read):
    earlier = read(raw(4, 100, model_id=None))
    head = read(raw(4, 300, model_id=None))
    assert compared(head, history=earlier).verdict == "inconclusive"
    assert compared(head, earlier).verdict == "better"


def test_sglang_names_its_model_under_server_info(read):
    def of(model, speed):
        return read(raw(4, speed, model_id=None, server_info={"model_path": model}))

    history = of("org/large", 100)
    assert compared(of("org/small", 300), history=history).verdict == "untested"
    assert compared(of("org/large", 300), history=history).verdict == "better"


def test_fewer_completed_requests_are_no_good_news_where_a_file_does_not_say_how_many_were_sent(read):
    base = read(raw(4, 100, num_prompts=None))
    halved = {"completed": 10, "total_input_tokens": 9000, "total_output_tokens": 1000}
    assert compared(read(raw(4, 150, num_prompts=None, **halved)), base).verdict == "inconclusive"
    assert compared(read(raw(4, 150, num_prompts=None)), base).verdict == "better"


def test_a_repeat_in_which_every_job_failed_fails(read):
    comparison = compared([run(measurement(throughput=150)), *read()], run(measurement(throughput=100)))
    assert (comparison.verdict, comparison.fails) == ("inconclusive", True)
    assert compared(read(), history=nights(100)).fails


def test_gains_at_other_points_do_not_hide_one_points_loss():
    def curve(*speeds):
        return run(*(measurement(conc=conc, throughput=speed) for conc, speed in enumerate(speeds, 1)))

    base = [curve(speed, speed, speed, speed) for speed in (100, 100.1, 100.2)]
    head = [curve(120, 120.1, 120.3, 84), curve(120.2, 120, 120.1, 99), curve(120.1, 120.3, 120, 88)]
    comparison = compared(head, base)
    assert comparison.verdict == "inconclusive"
    assert "Maybe worse: a: throughput -10.0% at concurrency 4" in said(comparison)


@pytest.mark.parametrize(
    ("bases", "heads", "verdict"),
    [
        ((50, 100, 100.1), (80, 80.1, 80.2), "worse"),
        ((100, 100.1, 100.2), (80, 160, 80.2), "worse"),
        # A head that now and then runs at half speed has a fault, so that repeat stays.
        ((100, 100.1, 100.2), (110, 50, 110.2), "inconclusive"),
    ],
)
def test_one_odd_repeat_does_not_hide_a_loss(bases, heads, verdict):
    assert compared(nights(*heads), nights(*bases)).verdict == verdict


@pytest.mark.parametrize("history", [(100, 50), (100, 100.3, 50)])
def test_an_odd_newest_run_with_few_before_it_gives_no_good_news(history):
    assert compared(run(measurement(throughput=80)), history=nights(*history)).verdict == "inconclusive"


def test_the_head_among_the_bases_is_left_out():
    base, head = nights(100, 80)
    assert compared(head, [base, head]).verdict == "worse"


def test_each_curve_of_the_head_has_its_own_date():
    old = run(measurement("a", throughput=5), on=1)
    history = nights(100, name="b", start=2)
    assert compared([old, run(measurement("b", throughput=12), on=3)], history=history).verdict == "worse"

    with_reused_rows = run(measurement("a", throughput=5), measurement("b", throughput=12), on=3)
    assert compared(with_reused_rows, history=[old, *history]).verdict == "worse"


def test_rows_that_cannot_be_told_apart_do_not_hide_a_collapse():
    base = run(measurement(throughput=100))
    assert compared(run(measurement(throughput=12), measurement(throughput=13)), base).fails
    assert not compared(run(measurement(throughput=12), measurement(throughput=101)), base).fails


def test_storing_the_head_leaves_its_noise_as_it_was(tmp_path):
    history = History(Folder(tmp_path))
    for night in nights(*(100 + night**2 / 400 for night in range(34))):
        history.add(night)
    head = run(measurement(throughput=95))
    before = compared(head, history=runs_before(history, [head]))
    history.add(head)
    assert compared(head, history=runs_before(history, [head])) == before


def test_a_run_that_was_stored_under_the_heads_date_may_be_later():
    head = run(measurement(throughput=80), on=5)
    history = [*nights(100), head, run(measurement(throughput=80.1), on=5, name="later")]
    assert compared(head, history=history).verdict == "worse"


def test_an_unprobed_side_is_no_good_news_for_its_curve():
    for of_base, of_head in ((UNPROBED, Details()), (Details(), UNPROBED)):
        base = run(measurement(throughput=100, details=of_base))
        comparison = compared(run(measurement(throughput=150, details=of_head)), base)
        assert (comparison.verdict, comparison.curve_verdicts) == ("inconclusive", {"a": "inconclusive"})


def test_a_tail_that_only_the_base_has_is_not_passed_over():
    comparison = compared(run(measurement(throughput=150)), run(measurement(throughput=100, p99_ttft=1)))
    assert comparison.verdict == "inconclusive"


def test_adding_a_run_again_mends_its_damaged_file(tmp_path):
    [night] = nights(100)
    file = tmp_path / "runs" / f"{History(Folder(tmp_path)).add(night)}.json"
    whole = file.read_text()
    file.write_text(whole[:50])
    History(Folder(tmp_path)).add(night)
    assert file.read_text() == whole
