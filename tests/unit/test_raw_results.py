"""The files of load clients, and result rows that hold no measurement."""

import json

import pytest

from made_up import LOAD, compared
from sweepgate.base.findings import InputError
from sweepgate.inferencex.reading import read_path
from sweepgate.render.report.markdown import render_markdown

VLLM = LOAD | {"model_id": "org/m", "request_rate": "inf", "date": "20260105-120000"}
SGLANG = {name: value for name, value in LOAD.items() if name not in ("total_token_throughput", "num_prompts")}
SGLANG |= {"dataset_name": "random", "request_rate": float("inf"), "input_throughput": 1800, "concurrency": 1.97}
ROW = {"hw": "lab", "model": "m", "tp": 8, "conc": 4, "isl": 1024, "osl": 1024, "tput_per_gpu": 9, "median_ttft": 1}


@pytest.fixture
def read(tmp_path):
    def written(*records):
        file = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        file.write_text("".join(json.dumps(record) + "\r\n" for record in records))
        return read_path(file)

    return written


@pytest.mark.parametrize(("raw", "client"), [(VLLM, "vllm bench serve"), (SGLANG, "SGLang's bench_serving")])
def test_a_raw_file_gives_the_whole_servers_figures(read, raw, client):
    [run] = read(raw)
    [point] = run.measurements
    assert (point.conc, point.setup.workload, point.details.method) == (2, "~900_100", client)
    assert (point.metrics.total_tokens_per_gpu_second, point.metrics.output_tokens_per_gpu_second) == (2000, 200)
    assert (point.metrics.ttft_seconds.p99, point.metrics.tpot_seconds.median) == (0.4, 0.008)
    assert "| Point | tok/s | tok/s/user |" in render_markdown([run], None)


def test_a_raw_file_is_dated_by_its_own_date(read):
    [run] = read(VLLM)
    assert f"{run.time.astimezone():%Y%m%d-%H%M%S}" == VLLM["date"]


def test_appended_lines_are_points_and_then_repeats(read):
    runs = read(SGLANG, SGLANG | {"max_concurrency": 8}, SGLANG | {"output_throughput": 201})
    assert [[point.conc for point in run.measurements] for run in runs] == [[2, 8], [2]]
    assert list(compared(runs, runs[:1]).lost) == ["unknown/~900_100/whole-server/c8"]


def test_a_broken_line_is_refused_at_its_number(tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps(SGLANG) + "\n\n" + json.dumps(SGLANG)[:50])
    with pytest.raises(InputError, match=r"a\.jsonl:3: error"):
        read_path(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("changes", "is_compared"),
    [
        ({"total_input_tokens": 20 * 940}, True),
        ({"total_input_tokens": 20 * 950}, False),
        ({"total_output_tokens": 20 * 200}, False),
        ({"request_rate": 4}, False),
        ({"model_id": "org/other"}, False),
    ],
)
def test_raw_files_are_compared_only_at_the_same_lengths_rate_and_model(read, changes, is_compared):
    comparison = compared(read(VLLM | {"total_token_throughput": 1000} | changes), read(VLLM))
    assert comparison.verdict == ("worse" if is_compared else "untested")


def test_another_client_is_said(read):
    comparison = compared(read(VLLM | {"valid": True, "total_token_throughput": 2001}), read(VLLM))
    assert comparison.baselines[0].differences == ("measuring method: vllm bench serve, then sweepgate bench",)


@pytest.mark.parametrize(
    "head",
    [
        VLLM | {"completed": 18},
        VLLM | {"output_throughput": float("nan")},
        VLLM | {"valid": False, "invalid_reasons": ["short replies"]},
        {"version": 1, "valid": False, "invalid_reasons": ["the server sent nothing for 900 s"]},
    ],
)
def test_a_raw_file_that_failed_is_lost(read, head):
    assert compared(read(head), read(VLLM)).lost


@pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf"), "fast"])
@pytest.mark.parametrize("column", ["tput_per_gpu", "median_ttft"])
def test_a_row_with_a_figure_that_is_no_measurement_is_invalid(read, column, value):
    [run] = read([ROW | {column: value}])
    assert run.measurements[0].metrics is None
    assert column in run.measurements[0].problem


def test_rows_that_do_not_name_their_lengths_are_no_good_news(read):
    unnamed = {name: value for name, value in ROW.items() if name not in ("isl", "osl")}
    comparison = compared(read([unnamed | {"tput_per_gpu": 99}]), read([unnamed]))
    assert (comparison.verdict, "lengths" in comparison.notes[0].text) == ("inconclusive", True)
