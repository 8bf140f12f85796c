"""The real sglang-router and vllm-router in front of scripted workers, through a multi-node job."""

import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from helpers import MASTER, ROOT, SCRIPT, SERVER, SETTINGS, cli, eventually, json_lines, require, script, small
from recipe_rig import QUICK_CLIENT, RECIPE, install_vllm, master

SHIPPED = "dsr1-fp8-mi355x-sglang-disagg"
MULTI_NODE = "benchmarks/multi_node/m_fp8_lab_vllm.sh"
SPACE = "conc-list: [4], prefill: { num-worker: 1, tp: 1 }, decode: { num-worker: 2, tp: 1 }"
# Without these, sglang-router listens on every interface, and both take port 29000 for their metrics.
ADDRESSES = '--host 127.0.0.1 --port "$PORT" --prometheus-host 127.0.0.1 --prometheus-port "$METRICS_PORT"'
MODES = {"sglang_router": "--pd-disaggregation", "vllm_router": "--vllm-pd-disaggregation"}


@pytest.fixture(params=MODES)
def router(request):
    require(find_spec(request.param), request.param)
    return request.param


def deploy(repo, router, *, worker_flags, decode_urls="$DECODE_URLS", deadlines="{}"):
    body = f"""
client --no-tokenizer --num-prompts 16 --warmups 0 --health /readiness
if [[ $ROLE == router ]]; then
    export HF_HUB_OFFLINE=1
    args=({MODES[router]} {ADDRESSES} --policy round_robin --prefill "$PREFILL_URLS")
    for url in {decode_urls}; do args+=(--decode "$url"); done
    serve {sys.executable} -m {router}.launch_router "${{args[@]}}"
fi
serve {SERVER} --port "$PORT" {worker_flags}"""
    config = small("alpha", SPACE, multinode=True, disagg=True)
    repo.write({MASTER: config, MULTI_NODE: script(body), SETTINGS: f"deadlines: {deadlines}\nretries: {{most: 0}}"})


def test_a_point_is_timed_on_all_workers_although_one_is_slow_to_join(repo, router, tmp_path):
    # The second decode worker has GPU 2. It answers sweepgate's health check, and then keeps the router waiting.
    flags = f'--record {tmp_path}/gpu-"${{CUDA_VISIBLE_DEVICES:-}}"'
    flags += " --slow-after-health $((${CUDA_VISIBLE_DEVICES:-0} == 2 ? 4 : 0))"
    deploy(repo, router, worker_flags=flags)
    code, results = repo.run("alpha")
    [result] = results.values()
    assert (code, result["load"]["completed"], result["provenance"]["probed"]) == (0, 16, True), result

    streams = []
    for gpu in (1, 2):
        streams.append(sum(bool(request.get("stream")) for request in json_lines(tmp_path / f"gpu-{gpu}")))
    assert streams == [8, 8]


def test_a_router_that_lacks_a_worker_is_never_timed(repo, router):
    deploy(repo, router, worker_flags="", decode_urls="${DECODE_URLS%% *}", deadlines="{start: 15}")
    [result] = repo.run("alpha")[1].values()
    assert result["status"] == "failed"
    assert "the router listed 2 of 3 workers as healthy" in result["failure"]["message"]


def test_a_routers_polls_do_not_hide_a_hang_and_it_listens_only_on_loopback(repo, router, tmp_path):
    deploy(repo, router, worker_flags=f"--fault hang --log-polls --record {tmp_path}/seen", deadlines="{silence: 4}")
    polling = repo.read(MULTI_NODE).replace("--policy", "--health-check-interval-secs 1 --policy")
    repo.write({MULTI_NODE: polling})
    with repo.spawn("run", "alpha", "--output", tmp_path / "run") as run:
        eventually((tmp_path / "seen").exists, 60)
        addresses = set()
        for process in psutil.Process(run.pid).children(recursive=True):
            if f"{router}.launch_router" in process.cmdline() or "router" in process.name():
                addresses |= {socket.laddr for socket in process.net_connections() if socket.status == "LISTEN"}
        assert "the server hung" in run.communicate(timeout=60)[1]
    assert [address.ip for address in addresses] == ["127.0.0.1"] * 2
    [log] = tmp_path.glob("run/servers/*/decode-0.log")
    assert log.read_text().count("GET /health") > 3


def test_the_shipped_router_stays_on_loopback_with_ports_of_its_own():
    plan = cli("run", SHIPPED, "--dry-run", "--trim-conc", "--format", "json", cwd=ROOT).json
    command = " ".join(plan["jobs"][0]["points"][0]["roles"]["router"]["command"])
    assert "--host 127.0.0.1 --prometheus-host 127.0.0.1 --prometheus-port $METRICS_PORT" in command


def test_a_router_beside_its_server_carries_the_load_and_its_death_fails_the_point(repo, router, tmp_path):
    addresses = ADDRESSES.replace("$METRICS_PORT", "$((PORT + 2))")
    body = f"""
client --no-tokenizer --num-prompts 16 --warmups 0
engine=$((PORT + 1))
side router HF_HUB_OFFLINE=1 wait_for "$engine/health" \\
    {sys.executable} -m {router}.launch_router {addresses} \\
    --policy round_robin --worker-urls "http://127.0.0.1:$engine"
serve {SERVER} --port "$engine" --start-delay 1 --record {tmp_path}/seen --fault hang --from-conc 8"""
    repo.write({MASTER: small("alpha", "tp: 1, conc-list: [2, 8]"), SCRIPT: script(body)})
    with repo.spawn("run", "alpha", "--output", tmp_path / "run", "--format", "json") as run:
        eventually((tmp_path / "seen").exists, 90)
        eventually(lambda: (tmp_path / "seen").read_text().count('"stream": true') >= 16 + 8, 60)
        ours = psutil.Process(run.pid).children(recursive=True)
        [process] = [one for one in ours if f"{router}.launch_router" in one.cmdline() or "router" in one.name()]
        process.kill()
        first, second = json.loads(run.communicate(timeout=60)[0])["results"]
    assert (first["status"], first["load"]["completed"], first["provenance"]["probed"]) == ("ok", 16, True)
    assert second["failure"]["message"] == "the side process `router` exited with code 137"
    assert "INFO" in (tmp_path / "run" / second["failure"]["log"]).read_text()
    assert not repo.strays()


def test_a_recipes_router_carries_the_load(repo, router, tmp_path, monkeypatch):
    install_vllm(tmp_path / "bin", monkeypatch)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    frontend = f"frontend: {{type: {router.replace('_', '-')}, env: {{HF_HUB_OFFLINE: '1'}}}}\n"
    repo.write({MASTER: master("tp: 1, conc-list: [2]"), RECIPE: frontend + QUICK_CLIENT})
    code, results = repo.run("alpha")
    assert (code, [result["status"] for result in results.values()], repo.strays()) == (0, ["ok"], [])
    [log] = repo.path.glob("runs/2*/servers/*/router.log")
    assert "--worker-urls" in log.read_text()
