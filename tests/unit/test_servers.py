"""Starting a server, measuring on it, and the deadlines of both, with stand-ins for processes and the clock."""

import json
import threading
from unittest.mock import Mock

import pytest

from made_up import LOAD, curve, score
from made_up_jobs import (
    FakeClock,
    FakeProcess,
    agentic_curve,
    context,
    job,
    multi_node_curve,
    runners,
    session,
    statuses,
    step,
    stored,
)
from sweepgate.measure.endpoint import Endpoint, Response
from sweepgate.results.loads import read_load
from sweepgate.run import evaluating, measuring, processes, server
from sweepgate.run.deployment import start_server
from sweepgate.run.log_activity import LogActivity
from sweepgate.run.outcome import PhaseError
from sweepgate.run.server import Server, StartDeadline, Watchdog

DEADLINES = {"deadlines": {"start": 50, "point": 100, "eval": 200, "silence": 10}}


@pytest.fixture
def clock(monkeypatch):
    fake = FakeClock()
    monkeypatch.setattr(server, "time", fake)
    monkeypatch.setattr(processes, "time", fake)
    return fake


def server_of(process):
    return Server(Endpoint("127.0.0.1", 1), {"server": process})


def test_the_watchdog_allows_exactly_the_silence(clock):
    watchdog = Watchdog(server_of(FakeProcess()), "measure", deadline=100, silence=10)
    clock.sleep(10)
    watchdog.check()
    clock.sleep(0.5)
    with pytest.raises(PhaseError, match="the server hung: no token, and nothing in its log but polls, for 10 s"):
        watchdog.check()


def test_a_token_or_a_log_line_restarts_the_silence(clock, tmp_path):
    process = FakeProcess(tmp_path / "server.log")
    watchdog = Watchdog(server_of(process), "measure", deadline=100, silence=10)
    clock.sleep(11)
    watchdog.check(made_progress=True)
    clock.sleep(11)
    process.log.write_text("compiling\n")
    watchdog.check()
    clock.sleep(11)
    with pytest.raises(PhaseError, match="hung"):
        watchdog.check()


@pytest.mark.parametrize(
    ("writes", "is_work"),
    [
        ([b'INFO:     10.0.0.7:4001 - "GET /health HTTP/1.1" 200 OK\n'], False),
        ([b'\x1b[32mINFO\x1b[0m: 10.0.0.7:4001 - "\x1b[1mGET /metrics HTTP/1.1\x1b[0m" 200\n\n'], False),
        ([b'{"method": "GET", "path": "/v1/models"}\n'], False),
        ([b'"POST /health_generate HTTP/1.1" 200\n'], False),
        ([b"Avg prompt throughput: 0.0 tokens/s, Avg generation throughput: 0.0 tokens/s, Running: 4\n"], False),
        ([b"Avg prompt throughput: 810.0 tokens/s, Avg generation throughput: 0.0 tokens/s, Running: 4\n"], True),
        ([b"http_request{method=GET uri=/readiness}: finished\n"], False),
        ([b"[2026-05-04 10:00:02] Health check failed. Server couldn't get a response\n"], False),
        ([b'INFO: 10.0.0.7:4001 - "GE', b'T /health HTTP/1.1" 200\n'], False),
        ([b'"GET /health HTTP/1.1" 200\n' * 9000], False),
        ([b'"GET /health HTTP/1.1" 200\nDecode batch, #running-req: 4\n'], True),
        ([b'"POST /v1/completions HTTP/1.1" 200\n'], True),
        ([b"\rCapturing graphs: 3%", b"\rCapturing graphs: 4%"], True),
        ([b"building .", b"."], True),
    ],
)
def test_polls_in_the_log_are_no_work(tmp_path, writes, is_work):
    log = tmp_path / "server.log"
    log.write_bytes(b"Loading weights\n")
    activity = LogActivity(log)
    seen = []
    for written in writes:
        with log.open("ab") as file:
            file.write(written)
        seen.append(activity.shows_new_work())
    assert any(seen) is is_work
    assert not activity.shows_new_work()


@pytest.mark.parametrize(("code", "message"), [(1, "exited with code 1"), (None, "within the deadline")])
def test_an_exit_or_the_deadline_ends_the_wait_for_a_slow_answer(monkeypatch, code, message):
    monkeypatch.setattr(server, "_LONGEST_POLL_SECONDS", 0.01)
    answered = threading.Event()
    with pytest.raises(PhaseError, match=message):
        StartDeadline(0.05, print).wait_until(answered.wait, server_of(FakeProcess(code=code)))
    answered.set()


def listed(*healthy, ranks=("",)):
    workers = []
    for index, is_healthy in enumerate(healthy):
        workers += [{"url": f"http://w{index}:1{rank}", "is_healthy": is_healthy} for rank in ranks]
    return {"/workers": {"workers": workers}}


@pytest.mark.parametrize(
    ("replies", "count"),
    [
        (listed(True, True), 2),
        (listed(True, True, False), 2),
        (listed(True, True, ranks=("@0", "@1")), 2),
        ({"/readiness": {"healthy_workers": 2, "total_workers": 2}}, 2),
        ({"/readiness": {"prefill": {"healthy": 1, "total": 1}, "decode": {"healthy": 1, "total": 2}}}, 2),
        (listed(False, False, False), 0),
        ({"/readiness": {"healthy_workers": 0, "total_workers": 3}}, 0),
        ({"/list_workers": {"urls": ["http://w0:1", "http://w1:1"]}}, 2),
        (listed(True, True, True), None),
        (listed(), None),
        ({"/workers": {"data": []}, "/readiness": "ok"}, None),
        ({}, None),
    ],
)
def test_a_router_is_short_of_workers_only_if_it_says_so(replies, count):
    def call(route, timeout):
        return Response(200, json.dumps(replies[route])) if route in replies else Response(404, "")

    deployment = Server(Mock(call=call), {}, {"prefill": [Mock()], "decode": [Mock(), Mock()]})
    shortage = None if count is None else f"the router listed {count} of 3 workers as healthy"
    assert deployment.missing_workers() == shortage


def test_the_deadline_ends_even_a_busy_phase(clock):
    watchdog = Watchdog(server_of(FakeProcess()), "eval", deadline=100)
    clock.sleep(100)
    watchdog.check()
    clock.sleep(0.5)
    with pytest.raises(PhaseError, match="not finished within the deadline of 100 s"):
        watchdog.check(made_progress=True)


@pytest.mark.parametrize("code", [0, 3])
def test_any_exit_of_any_process_is_a_failure(code, tmp_path):
    deployment = server_of(FakeProcess())
    deployment.processes["decode-1"] = FakeProcess(tmp_path / "decode-1.log", code)
    with pytest.raises(PhaseError, match=f"the decode-1 exited with code {code}") as raised:
        Watchdog(deployment, "measure", deadline=100).check()
    assert (raised.value.phase, raised.value.log.name) == ("measure", "decode-1.log")


def test_all_waits_of_a_start_share_one_deadline(clock):
    deadline = StartDeadline(50, show_status=lambda text: clock.sleep(1))
    started = clock.now
    deadline.wait_until(lambda: clock.now - started >= 40, server_of(FakeProcess()))
    with pytest.raises(PhaseError, match="not healthy within the deadline of 50 s"):
        deadline.wait_until(lambda: False, server_of(FakeProcess()))
    assert clock.now - started == 51


def test_an_answer_on_the_port_of_a_dead_server_does_not_count():
    with pytest.raises(PhaseError, match="exited"):
        StartDeadline(50, print).wait_until(lambda: True, server_of(FakeProcess(code=1)))


def test_a_process_that_must_end_gets_its_deadline_and_no_more(clock, tmp_path):
    of_session = session(context(tmp_path, job()))
    of_session.processes.show_status = lambda text: clock.sleep(1)
    started = clock.now
    of_session.processes.wait_for_success(FakeProcess(code=0), "image", "the pull", 30)
    with pytest.raises(PhaseError, match="the pull: exited with code 2"):
        of_session.processes.wait_for_success(FakeProcess(code=2), "image", "the pull", 30)
    with pytest.raises(PhaseError, match="the pull: not finished within the deadline of 30 s"):
        of_session.processes.wait_for_success(FakeProcess(), "image", "the pull", 30)
    assert clock.now - started == 31


@pytest.fixture
def deploy(tmp_path, monkeypatch):
    """Starts a curve's server on ports from 1 up. Returns it, and what was started and asked, in order."""

    def start(of_curve, nodes, lab=None):
        of_job = job(of_curve)
        of_session = session(context(tmp_path, of_job, lab=lab), nodes)
        ports = iter(range(1, 99))
        started = {}
        order = []

        def start_script(name, root, variables, node, gpus):
            started[name] = variables | {"node": node.name, "gpus": gpus}
            order.append(name)
            return FakeProcess()

        def call(endpoint, route, *args, **kwargs):
            order.append(f"{endpoint.port}{route}")
            return Response(200, "")

        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(Endpoint, "call", call)
        monkeypatch.setattr(of_session.processes, "start_script", start_script)
        monkeypatch.setattr(of_session.processes, "reserve_port", lambda block=False: next(ports))
        deployment = start_server(of_session, step(of_job.points[0], client="--health /up", PORT="8888"))
        return deployment, started, order

    return start


def test_a_single_server_gets_a_port_and_is_asked_on_its_health_route(deploy):
    deployment, started, order = deploy(curve(), ["n1"])
    assert started == {"server": {"PORT": "1", "node": "n1", "gpus": 4}}
    assert (deployment.endpoint.url, order) == ("http://127.0.0.1:1", ["server", "1/up"])


def test_workers_get_a_node_each_and_the_router_starts_when_they_are_healthy(deploy):
    deployment, started, order = deploy(multi_node_curve(decode={"tp": 16}), ["n1", "n2", "n3"])
    workers = ["prefill-0", "decode-0-0", "decode-0-1"]
    assert order == [
        *workers,
        "1/health",
        "2/health",
        "router",
        "3/up",
        "3/v1/completions",
        "3/workers",
        "3/readiness",
        "3/list_workers",
    ]
    names = ("node", "gpus", "NODE_RANK", "HEAD_ADDRESS", "PORT")
    assert [[started[worker][name] for name in names] for worker in workers] == [
        ["n1", 8, "0", "127.0.0.1", "1"],
        ["n2", 8, "0", "127.0.0.2", "2"],
        ["n3", 8, "1", "127.0.0.2", "2"],
    ]
    assert "CUDA_VISIBLE_DEVICES" not in started["decode-0-0"]
    router = started["router"]
    assert (router["PREFILL_URLS"], router["DECODE_URLS"]) == ("http://127.0.0.1:1", "http://127.0.0.2:2")
    assert (router["node"], router["gpus"], router["PORT"], deployment.endpoint.port) == ("n1", 0, "3", 3)
    assert list(deployment.processes) == [*workers, "router"]


def test_workers_on_one_machine_get_gpus_of_their_own(deploy):
    _, started, _ = deploy(multi_node_curve({"tp": 2}, {"tp": 1}), ["n1"])
    assert [started[name]["CUDA_VISIBLE_DEVICES"] for name in ("prefill-0", "decode-0")] == ["0,1", "2"]


def test_workers_share_out_the_gpus_in_the_variable_that_the_site_names(deploy, monkeypatch):
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "4,5,6")
    lab = runners(visible_devices="ROCR_VISIBLE_DEVICES")
    _, started, _ = deploy(multi_node_curve({"tp": 2}, {"tp": 1}), ["n1"], lab)
    assert [started[name]["ROCR_VISIBLE_DEVICES"] for name in ("prefill-0", "decode-0")] == ["4,5", "6"]
    assert "CUDA_VISIBLE_DEVICES" not in started["decode-0"]


def measure_all(tmp_path, of_job):
    run = context(tmp_path, of_job, settings=DEADLINES)
    steps = [step(task, client="--no-probe") for task in of_job.tasks]
    measuring.measure_steps(session(run), server_of(FakeProcess(tmp_path / "server.log")), steps)
    return run


@pytest.mark.parametrize(
    ("seconds", "made_progress", "expected"),
    [
        (10, False, ["ok", "ok", "ok"]),
        (11, False, ["ok", "failed", None]),  # the last point is left for a new server
        (100, True, ["ok", "ok", "ok"]),
        (101, True, ["ok", "failed", None]),
    ],
)
def test_a_point_is_held_to_the_settings_deadlines(tmp_path, monkeypatch, clock, seconds, made_progress, expected):
    def measure(load, watch, workers, decoders):
        assert load.url == "http://127.0.0.1:1"
        clock.sleep(seconds if load.conc == 2 else 0)
        watch("measuring", 1, 2, made_progress)
        return read_load(curve().workload, LOAD)

    monkeypatch.setattr(measuring, "measure", measure)
    assert statuses(measure_all(tmp_path, job())) == expected


def test_no_point_follows_an_invalid_one_on_the_same_server(tmp_path, monkeypatch):
    invalid = read_load(curve().workload, LOAD).judged(["too many failed"])
    monkeypatch.setattr(measuring, "measure", lambda *_: invalid)
    assert statuses(measure_all(tmp_path, job())) == ["invalid", None, None]


@pytest.mark.parametrize(
    ("of_curve", "seconds", "context_length", "status"),
    [
        (curve(), 200, 9472, "ok"),
        (curve(), 201, 9472, "failed"),
        (agentic_curve(), 0, 16384, "ok"),
    ],
)
def test_an_eval_has_its_own_deadline_and_gate(tmp_path, monkeypatch, clock, of_curve, seconds, context_length, status):
    def evaluate(endpoint, model, accuracy, *, conc, context, planned_context, folder, watch):
        assert (model, conc, planned_context) == ("org/m", 4, context_length)
        clock.sleep(seconds)
        watch(1)
        return score(90, threshold=accuracy.threshold)

    monkeypatch.setattr(evaluating, "evaluate", evaluate)
    monkeypatch.setattr(Endpoint, "call", lambda endpoint, route: Response(404, ""))
    [result] = stored(measure_all(tmp_path, job(of_curve, concs=[], evals=[4])))
    assert result.status == status
    assert result.failure or str(result.accuracy.threshold) == "0.90"
