import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from commands.test_self_driven import CLIENT, RAW, leaving
from helpers import MASTER, RUNNERS, SCRIPT, SERVER, eventually, json_lines, require, serving, small, workers
from look_alikes import Fork, unchanged
from recipe_rig import RECIPE, master, scripted
from slurm_cluster import cluster, queue
from sweepgate.run.schedulers import slurm_time
from sweepgate.run.schedulers.slurm_owners import new_job_name

pytestmark = pytest.mark.xdist_group("slurm")  # one cluster
C1, C2 = "alpha/32_8/tp1/c1", "alpha/32_8/tp1/c2"
MULTI_NODE = "benchmarks/multi_node/m_fp8_lab_vllm.sh"


@pytest.fixture(scope="module")
def slurm_conf():
    require(shutil.which("slurmctld") and os.geteuid() == 0, "Slurm, with root to start it,")
    with cluster() as conf:
        yield conf


@pytest.fixture(autouse=True)
def on_slurm(repo, slurm_conf, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", slurm_conf)
    repo.write({MASTER: small(), RUNNERS: "labels: {lab: []}\nlaunch: {lab: {backend: slurm}}"})
    yield
    assert eventually(lambda: not queue() and not repo.strays())


def test_a_sweep_runs_on_a_compute_node_and_resumes(repo, tmp_path):
    repo.write({SCRIPT: serving(before="export SEEN=${CUDA_VISIBLE_DEVICES:-none}")})
    code, results = repo.run("alpha", "--output", tmp_path / "run")
    provenance = results[C2]["provenance"]
    assert (code, provenance["backend"], provenance["node"]) == (0, "slurm", "n1")
    assert provenance["launches"]["server"]["env"]["SEEN"].startswith("0")
    assert repo.run("--resume", "--output", tmp_path / "run") == (0, results)


def test_a_parallel_sweep_uses_both_nodes_at_once(repo, tmp_path):
    # Neither server starts until the other's job is running too.
    meet = (
        f"setup bash -c 'touch {tmp_path}/$SLURMD_NODENAME; until ls {tmp_path}/n1 {tmp_path}/n2; do sleep 0.1; done'"
    )
    repo.write({MASTER: small("alpha") + small("beta") + small("gamma"), SCRIPT: serving(before=meet)})
    code, results = repo.run("*", "--parallel", "2", "--start-timeout", "30")
    assert (code, len(results), {result["provenance"]["node"] for result in results.values()}) == (0, 6, {"n1", "n2"})


def test_prefill_and_decode_get_a_node_each_behind_a_router(repo, tmp_path):
    note = f'setup bash -c "echo $ROLE ${{TP:-}} \\$SLURMD_NODENAME ${{PREFILL_URLS:-}} >>{tmp_path}/roles"'
    delay = "delay=0; if [[ $ROLE == decode ]]; then delay=1; fi"
    repo.write({MULTI_NODE: serving(f"--start-delay $delay --record {tmp_path}/$ROLE", f"{note}; {delay}")})
    repo.write({MASTER: small("alpha", f"conc-list: [2], {workers()}", multinode=True, disagg=True)})
    code, results = repo.run("alpha")
    [result] = results.values()
    *started, router = (tmp_path / "roles").read_text().splitlines()
    assert (code, sorted(started)) == (0, ["decode 8 n2", "prefill 8 n1"])
    assert router.startswith("router n1 http://127.0.0.1:")
    assert sum(bool(r.get("stream")) for r in json_lines(tmp_path / "router")) == result["load"]["completed"]


def test_a_node_fault_is_retried_on_the_other_node(repo):
    broken = "setup bash -c '[[ $SLURMD_NODENAME == n2 ]] || ! echo No space left on device'"
    repo.write({SCRIPT: serving(before=broken)})
    code, results = repo.run("alpha")
    assert (code, {result["provenance"]["node"] for result in results.values()}) == (0, {"n2"})


def test_an_unchanged_script_is_hosted_on_a_compute_node(repo, monkeypatch):
    fork = Fork(repo, monkeypatch)
    fork.write(unchanged('if [[ -n "$SLURM_JOB_ID" ]]; then export ON=$SLURMD_NODENAME; fi'))
    code, results = repo.run("alpha")
    provenance = results[C2]["provenance"]
    assert (code, provenance["driver"], fork.calls()) == (0, "hosted", ["engine"])
    assert provenance["launches"]["server"]["env"]["ON"] == provenance["node"]


def test_a_killed_server_is_diagnosed(repo):
    repo.write({SCRIPT: serving("--fault oom")})
    code, results = repo.run("alpha")
    assert (code, results[C1]["failure"]["diagnosis"]["cause"], results[C2]["status"]) == (
        1,
        "out-of-memory",
        "skipped",
    )


@pytest.mark.parametrize("stop", ["scancel", "scancel while pending", signal.SIGTERM, signal.SIGKILL])
def test_a_cancelled_job_leaves_the_queue_empty(repo, tmp_path, stop):
    repo.write({SCRIPT: serving(f"--fault hang --record {tmp_path}/seen")})
    if stop == "scancel while pending":  # Slurm gives such a job exit code 0
        repo.write({RUNNERS: "labels: {lab: []}\nlaunch: {lab: {backend: slurm, sbatch-args: [--hold]}}"})
    with repo.spawn("run", "alpha") as run:
        eventually(queue if stop == "scancel while pending" else (tmp_path / "seen").exists)
        if isinstance(stop, str):
            subprocess.run(["scancel", *queue()], check=True)
            assert "cancelled" in run.communicate()[1]
        else:
            run.send_signal(stop)
        assert run.wait() != 0


def test_an_impossible_request_is_reported(repo):
    repo.write({MASTER: small("alpha", "tp: 9, conc-list: [1]")})
    [result] = repo.run("alpha")[1].values()
    assert result["failure"]["diagnosis"]["cause"] == "impossible-request"


def test_a_job_whose_owner_is_gone_is_cancelled_before_a_start_and_no_other(repo):
    def held_job(name):
        words = ["sbatch", "--parsable", "--hold", f"--job-name={name}", "--wrap=true"]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout.strip()

    of_ended_process = "from sweepgate.run.schedulers.slurm_owners import new_job_name; print(new_job_name())"
    abandoned = subprocess.run([sys.executable, "-c", of_ended_process], capture_output=True, text=True).stdout.strip()
    held_job(abandoned)
    others = [held_job(name) for name in (new_job_name(), f"my-{abandoned}", "sweepgate-0123456789abcdef")]
    repo.write({MASTER: small("alpha", "tp: 9, conc-list: [1]")})  # which Slurm refuses at once
    try:
        repo.run("alpha")
        assert sorted(queue()) == sorted(others)
    finally:
        subprocess.run(["scancel", *queue()], check=True)


def test_a_self_driven_multi_node_script_is_followed_through_its_own_job(repo):
    name = "$BENCHMARK_LOGS_DIR/concurrency_${CONC}_req_rate_inf_gpus_16_ctx_8_gen_8"
    batch = f"#!/bin/bash\n{SERVER} --port $PORT &\n"
    batch += f"for CONC in $CONC_LIST; do RESULT_FILENAME={name}; {CLIENT}; done\nkill $!"
    repo.write({"batch.sh": batch, MULTI_NODE: "sbatch --parsable --nodes 2 batch.sh"})
    repo.write({MASTER: small("alpha", f"conc-list: [1, 2], {workers()}", multinode=True, disagg=True)})
    code, results = repo.run("alpha")
    assert (code, [result["load"]["max_concurrency"] for result in results.values()]) == (0, [1, 2])


def test_a_launchers_allocation_is_given_back_and_another_of_its_name_is_not(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_NAME", "lab_0")
    allocate = "salloc --no-shell --gres=gpu:1 --job-name=lab_0"
    subprocess.run(allocate.split(), cwd=tmp_path, check=True, capture_output=True)
    [other] = queue()
    launcher = f"{allocate}\nsrun --jobid=$(squeue -h -o %A | sort -n | tail -1) bash {SCRIPT}"
    repo.write({MASTER: small("alpha", "tp: 1, conc-list: [2]"), SCRIPT: leaving(RAW), "go.sh": launcher})
    repo.write({RUNNERS: "labels: {lab: []}\nlaunch: {lab: {launcher: [bash, go.sh], launcher-for: all}}"})
    try:
        assert repo.run("alpha")[0] == 0
        assert eventually(lambda: queue() == [other])
    finally:
        subprocess.run(["scancel", other], check=True)


def test_a_clusters_record_overrides_and_the_steps_around_a_job_reach_the_node(repo, tmp_path):
    note = f"echo $SLURMD_NODENAME $MODEL_PATH >>{tmp_path}/steps"
    override = f"{{when: {{model: org/*}}, model-path: /m, before: {note}, after: {note}}}"
    srt = f"{{host-setup: {{script: hook.sh}}, extra: {{default_bash_preamble: echo preamble >>{tmp_path}/steps}}}}"
    slurm = f"{{partition: short, exclude: [n1], cpus-per-task: 2, gres: 'gpu:{{gpus}}', srt-slurm: {srt}}}"
    sections = [
        "labels: {lab: [login], cluster:lab: [login]}",
        f"clusters: {{lab: {{gpus-per-node: 8, scheduler: slurm, slurm: {slurm}}}}}",
        f"launch: {{lab: {{container: none, overrides: [{override}]}}}}",
    ]
    repo.write({RUNNERS: "\n".join(sections), "hook.sh": f"echo $SLURM_JOB_PARTITION >>{tmp_path}/steps"})
    assert repo.run("alpha")[0] == 0
    assert (tmp_path / "steps").read_text() == "short\nn2 /m\npreamble\nn2 /m\n"


def test_each_worker_has_its_own_side_process_whose_death_is_named(repo, tmp_path):
    before = f"""keep() {{
        echo "on $SLURMD_NODENAME"
        until [[ $ROLE == decode && -e {tmp_path}/seen ]]; do sleep 0.1; done
        return 4
    }}
    side store keep"""
    repo.write({MULTI_NODE: serving(f"--fault hang --record {tmp_path}/seen", before)})
    repo.write({MASTER: small("alpha", f"conc-list: [2], {workers()}", multinode=True, disagg=True)})
    [result] = repo.run("alpha", "--output", tmp_path / "run")[1].values()
    assert result["failure"]["message"] == "the side process `store` of the decode-0 exited with code 4"
    log = tmp_path / "run" / result["failure"]["log"]
    assert (log.name, log.read_text()) == ("decode-0.store.log", "+ keep\non n2\n")
    assert log.with_name("prefill-0.store.log").read_text().startswith("+ keep\non n1\n")


def test_a_side_process_does_not_outlive_a_server_that_crashed_on_a_node(repo):
    repo.write(
        {MASTER: small("alpha", "tp: 1, conc-list: [1]"), SCRIPT: serving("--fault oom", "side store sleep 300")}
    )
    failure = repo.run("alpha")[1][C1]["failure"]
    assert (failure["diagnosis"]["cause"], failure["log"].rpartition("/")[2]) == ("out-of-memory", "server.log")


@pytest.mark.parametrize(
    ("arguments", "knows_partitions", "limit"),
    [
        ("--exclusive", True, "6:32:00"),
        ("--time=20", True, "20:00"),
        ("--partition=short", True, "2:00:00"),
        # Slurm then holds the job, as it does for a QOS.
        ("--partition=short", False, "30:00"),
    ],
)
def test_a_batch_job_gets_its_time_limit_and_all_of_a_nodes_cpus(
    repo, tmp_path, monkeypatch, arguments, knows_partitions, limit
):
    if not knows_partitions:
        monkeypatch.setattr(slurm_time, "partition_limits", dict)
    before = f"setup bash -c 'echo $(squeue -h -j $SLURM_JOB_ID -o %l) $SLURM_CPUS_ON_NODE >{tmp_path}/limit'"
    runners = f"labels: {{lab: []}}\nlaunch: {{lab: {{backend: slurm, sbatch-args: [{arguments}]}}}}"
    repo.write({MASTER: small("alpha", "tp: 1, conc-list: [1]"), SCRIPT: serving(before=before), RUNNERS: runners})
    assert repo.run("alpha")[0] == 0
    assert (tmp_path / "limit").read_text().split() == [limit, "4"]


def test_only_what_cannot_be_reused_is_sent_to_a_node(repo, tmp_path):
    repo.run(C1, "--output", tmp_path / "a")
    code, results = repo.run("alpha", "--output", tmp_path / "b", "--reuse", tmp_path / "a")
    assert (code, ["reused-from" in result["provenance"] for result in results.values()]) == (0, [True, False])
    again = repo.cli("run", "alpha", "--dry-run", "--format", "json", "--reuse", tmp_path / "b").json
    assert again["server-starts"] == 0


def test_the_doctor_tries_a_compute_node_and_gives_up_on_a_queue_that_does_not_move(repo, monkeypatch):
    def statuses(arguments, wait):
        repo.write({RUNNERS: f"launch: {{lab: {{backend: slurm, container: none, sbatch-args: [{arguments}]}}}}"})
        checks = repo.cli("doctor", "lab", "--wait", wait, "--format", "json").json["checks"]
        by_name = {check["name"]: check["status"] for check in checks}
        return [by_name[name] for name in ("scheduler", "shared-paths", "script")]

    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    assert statuses("--partition=short", 60) == ["ok", "ok", "ok"]
    assert statuses("--hold", 0.1) == ["warning", "not-tried", "not-tried"]
    monkeypatch.setattr("sweepgate.doctor.slurm.sys", SimpleNamespace(executable="/not/shared", prefix="/not"))
    assert statuses("", 60)[1:] == ["failed", "not-tried"]


def test_a_recipe_is_served_on_a_compute_node(repo):
    repo.write({MASTER: master(), RECIPE: scripted()})
    code, results = repo.run("alpha")
    provenance = results[C2]["provenance"]
    assert (code, provenance["driver"], provenance["node"]) == (0, "recipe", "n1")
