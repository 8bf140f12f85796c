"""InferenceX's own scripts, which start a server, measure it and leave a result file."""

import json
import sys

import pytest

from helpers import MASTER, RUNNERS, SCRIPT, SERVER, config, small, workers

CLIENT = (
    "until (: </dev/tcp/127.0.0.1/$PORT) 2>/dev/null; do sleep 0.1; done; "
    f"{sys.executable} -m sweepgate bench --url 127.0.0.1:$PORT --model $MODEL --no-tokenizer --isl $ISL --osl $OSL"
    " --conc $CONC --num-prompts 4 --warmups 0 --output $RESULT_FILENAME.json"
)
ONE = small("alpha", "tp: 1, conc-list: [2]")
RAW = {"num_prompts": 20, "completed": 20, "max_concurrency": 2, "duration": 1, "output_lens": [8] * 20}
RAW |= {"total_input_tokens": 600, "total_output_tokens": 160, "output_throughput": 160, "total_token_throughput": 760}


def leaving(content, name="$RESULT_FILENAME.json"):
    return f"echo '{json.dumps(content)}' >{name}\n"


def test_it_runs_once_per_point_in_a_copy_and_its_server_is_stopped(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_NAME", "lab_1")
    repo.commit({MASTER: small(), SCRIPT: f"{SERVER} --port $PORT >server.log &\n{CLIENT}"})
    code, results = repo.run("alpha", "--output", tmp_path / "run")
    assert (code, [result["load"]["max_concurrency"] for result in results.values()]) == (0, [1, 2])
    name = "m_32_8_fp8_vllm_tp1-pp1-dcp1-pcp1-ep1-dpafalse_disagg-false_spec-none_conc2_lab_1_recipe-*.json"
    assert len(list(tmp_path.glob(f"run/servers/*/files/{name}"))) == 1
    assert (repo.git("status", "--porcelain"), repo.strays()) == ("", [])


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (leaving(RAW), "ok", ""),
        (leaving(RAW) + "echo 'CUDA out of memory' >server.log; exit 1", "failed", "CUDA out of memory"),
        ("true", "failed", "left no"),
        (leaving(RAW | {"completed": 18}), "invalid", "2 of 20 requests failed"),
        (leaving(RAW | {"output_lens": [3] * 20}), "invalid", "short reply"),
        (leaving(RAW | {"total_input_tokens": 3000}), "invalid", "150 input tokens"),
        (leaving({"completed": "?"}), "invalid", "cannot be used"),
        (leaving(RAW) + "echo Detected prefix caching disabled, disabling CPU offload", "invalid", "offloading off"),
    ],
    ids=range(8),
)
def test_its_result_is_held_to_our_standard(repo, body, status, words):
    repo.write({MASTER: ONE, SCRIPT: body})
    [result] = repo.run("alpha")[1].values()
    assert result["status"] == status
    assert words in json.dumps(result.get("failure"))


@pytest.mark.parametrize(("successful", "status"), [(95, "ok"), (80, "invalid")])
def test_agentic_scripts(repo, successful, status):
    scenarios = {"agentic-coding": [{"search-space": [{"tp": 1, "conc-list": [2]}]}]}
    body = "[[ $KV_OFFLOADING/$DURATION/$ISL == none/3600/0 ]] || exit 1\n"
    body += leaving({"num_requests_total": 100, "num_requests_successful": successful})
    repo.write({MASTER: config(scenarios=scenarios), "benchmarks/single_node/agentic/m_fp8_lab.sh": body})
    assert [result["status"] for result in repo.run("alpha", "--no-evals")[1].values()] == [status]


@pytest.mark.parametrize(("answered", "status"), [(1319, "ok"), (2, "invalid")])
def test_its_eval_must_have_asked_every_question(repo, answered, status):
    scores = {
        "results": {"gsm8k": {"exact_match,strict-match": 1.0}},
        "n-samples": {"gsm8k": {"original": 1319, "effective": answered}},
    }
    repo.write({SCRIPT: f"[[ $EVAL_ONLY == true ]] && {leaving(scores, 'results_1.json')}"})
    assert [result["status"] for result in repo.run("alpha", "--evals-only")[1].values()] == [status]


def test_a_deployment_that_crashes_keeps_its_earlier_points(repo):
    body = (
        leaving(RAW, "concurrency_2_gpus_16.json")
        + "echo '{' >concurrency_4_gpus_16.json; echo HIP out of memory; exit 1"
    )
    repo.write({MASTER: small("alpha", f"conc-list: [2, 4, 8], {workers()}", multinode=True)})
    repo.write({"benchmarks/multi_node/m_fp8_lab_vllm.sh": body})
    assert [result["status"] for result in repo.run("alpha")[1].values()] == ["ok", "failed", "skipped"]


def test_a_config_file_goes_to_the_runners_launcher(repo):
    layout = workers("additional-settings: [CONFIG_FILE=a.yaml]")
    launcher = "[[ $CONFIG_FILE/$CONC_LIST == a.yaml/2 ]] && " + leaving(RAW, "${RESULT_FILENAME}_gpus_16.json")
    repo.write({MASTER: small("alpha", f"conc-list: [2], {layout}", multinode=True), "launch.sh": launcher})
    assert "`launcher` command" in repo.cli("run", "alpha").err
    repo.write({RUNNERS: "labels: {lab: []}\nlaunch: {lab: {launcher: [bash, launch.sh]}}"})
    assert repo.run("alpha")[0] == 0
