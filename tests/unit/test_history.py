"""What is read from history, and what becomes of its bad files."""

import json
from contextlib import contextmanager

import pytest

from made_up import SETUP, curve, measurement, nights, plan_of, point_result, run
from sweepgate.results.estimates import estimate_of
from sweepgate.results.history import History
from sweepgate.results.history_search import runs_before
from sweepgate.results.runs import Details, measurements_in
from sweepgate.results.stores import Folder

HEAD = run(measurement(throughput=0.5), on=1000)


class Watched:
    """A folder that notes which runs are read, and is written without waiting for the disk."""

    def __init__(self, path):
        self.path = path
        self.listing = Folder(path).listing
        self.runs_read = set()

    @contextmanager
    def reading(self):
        def read(name):
            if name.startswith("runs/"):
                self.runs_read.add(name)
            return (self.path / name).read_bytes()

        yield read

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            (self.path / name).write_bytes(content)


@pytest.fixture
def store(tmp_path):
    def with_runs(*runs):
        history = History(Watched(tmp_path))
        for stored in runs:
            history.add(stored)
        return History(Watched(tmp_path))

    return with_runs


def throughputs(runs, name="a"):
    return [each.metrics.total_tokens_per_gpu_second for each in measurements_in(runs) if each.curve_id == name]


def test_only_the_latest_thirty_runs_of_a_point_are_read(store):
    history = store(*nights(*range(1, 101)))
    assert throughputs(runs_before(history, [HEAD])) == list(range(71, 101))
    assert len(history.store.runs_read) == 30


@pytest.mark.parametrize("as_row", [False, True])
def test_a_baseline_is_found_however_old(store, as_row):
    other_model = SETUP.model_copy(update={"model": "org/other"})
    history = store(*nights(7), *nights(*range(1, 61), start=1, name="b", setup=other_model))
    head = run(measurement(None, throughput=0.5), on=1000) if as_row else HEAD
    found = runs_before(history, [head])
    assert throughputs(found) == [7]
    # These are for the noise of the runner.
    assert throughputs(found, "b") == list(range(31, 61))


def test_many_smoke_runs_do_not_bury_the_other_points(store):
    whole = run(measurement("a", 1, throughput=1), measurement("a", 64, throughput=64), on=0)
    history = store(whole, *nights(*range(2, 40), start=1))
    head = run(measurement("a", 1, throughput=0.5), measurement("a", 64, throughput=0.5), on=1000)
    assert 64 in throughputs(runs_before(history, [head]))


def test_a_stored_head_is_judged_as_of_its_stored_time(store):
    history = store(*nights(0.7, 0.5, *range(1, 50)))
    assert throughputs(runs_before(history, [HEAD])) == [0.7, 0.5]


def test_details_come_back_with_their_own_measurements(store):
    first = measurement("b", problem="failed", details=Details(node="n1"))
    second = measurement(throughput=1, details=Details(node="n2", siblings=["x"]))
    [found] = runs_before(store(run(first, second, dirty=True)), [HEAD])
    assert (found.measurements, found.dirty) == ((second,), True)


def test_an_old_timing_is_found_and_a_recent_one_ends_the_search(store):
    name = curve().id
    old = run(measurement(name, 2, throughput=1, seconds={"measure": 900}), on=0)
    history = store(old, *nights(*range(1, 50), start=1, name=name, seconds={"measure": 1800}))
    assert estimate_of(plan_of(point_result(conc=1)), history).gpu_hours == 2
    assert len(history.store.runs_read) == 1
    assert estimate_of(plan_of(point_result(conc=2)), history).gpu_hours == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: json.dumps(data)[:200],
        lambda data: "",
        lambda data: "[]",
        lambda data: json.dumps(data | {"version": 2}),
        lambda data: json.dumps(data | {"time": "soon"}),
        lambda data: json.dumps(data | {"time": "2026-01-02"}),
        lambda data: json.dumps(data | {"measurements": [1]}),
        lambda data: json.dumps(data | {"measurements": [data["measurements"][0] | {"metrics": [1]}]}),
    ],
    ids=["cut", "empty", "a list", "newer", "no time", "no zone", "no rows", "no metrics"],
)
def test_a_bad_run_is_one_warning_that_names_it(store, tmp_path, damage):
    history = store(*nights(1, 2, 3))
    file = sorted(tmp_path.glob("runs/*"))[1]
    file.write_text(damage(json.loads(file.read_text())))
    assert throughputs(runs_before(history, [HEAD])) == [1, 3]
    assert [(warning.severity, warning.file) for warning in history.warnings] == [("warning", f"runs/{file.name}")]


def test_a_run_whose_details_are_bad_is_used_without_them(store, tmp_path):
    history = store(*nights(1))
    [file] = tmp_path.glob("details/*")
    file.write_text('{"measurements": []}')
    assert throughputs(runs_before(history, [HEAD])) == [1]
    assert [warning.file for warning in history.warnings] == [f"details/{file.name}"]


def test_a_run_whose_flag_is_bad_stays_flagged(store, tmp_path):
    history = store(*nights(1, 2))
    history.flag(history.names[1], "a bad node")
    [file] = tmp_path.glob("flags/*")
    file.write_text("{")
    assert throughputs(runs_before(history, [HEAD])) == [1]
    assert [warning.file for warning in history.warnings] == [f"flags/{file.name}"]
