"""Ordinary accidents: edits during a run, `--resume` after a change, and measuring the wrong thing."""

import json
import shlex
import subprocess

import pytest

from commands.test_self_driven import RAW, leaving
from helpers import MASTER, RUNNERS, SCRIPT, SERVER, SETTINGS, config, eventually, script, serving, small
from look_alikes import Fork, unchanged

C1, C2 = "alpha/32_8/tp1/c1", "alpha/32_8/tp1/c2"
LABELS = "labels: {lab: [lab_0, lab_1]}\n"


@pytest.fixture
def repo(repo):
    repo.commit({MASTER: small(), SETTINGS: "retries: { most: 0 }\n", RUNNERS: LABELS})
    return repo


def servers_started(repo):
    return len(list(repo.path.glob("runs/*/servers/*")))


def scoring(**shares):
    results = {task: {"exact_match,strict-match": share} for task, share in shares.items()}
    sizes = {task: {"original": 100, "effective": 100} for task in shares}
    return leaving({"results": results, "n-samples": sizes}, "results_1.json")


def test_resume_judges_a_kept_score_by_todays_gate_without_running_it_again(repo):
    repo.commit({MASTER: config("alpha", "tp: 8, conc-list: [32]"), SCRIPT: scoring(gsm8k=0.92)})
    assert repo.run("alpha", "--evals-only")[0] == 0
    for threshold, code in [("0.95", 1), ("0.5", 0)]:
        repo.write({SETTINGS: f"accuracy: {{ default: {{ gsm8k: {threshold} }} }}"})
        done, results = repo.run("--resume")
        assert (done, [result["accuracy"]["threshold"] for result in results.values()]) == (code, [threshold])
    assert servers_started(repo) == 1


@pytest.mark.parametrize(
    ("shares", "task", "threshold", "code"),
    [({"gpqa": 0.6}, "gpqa", "0.5", 0), ({"gpqa": 0.99, "gsm8k": 0.9}, "gsm8k", "0.93", 1)],
)
def test_a_score_is_held_to_the_threshold_of_its_own_task(repo, shares, task, threshold, code):
    master = config("alpha", scenarios={}, accuracy={"threshold": 0.93})
    repo.write({MASTER: master, SCRIPT: scoring(**shares), SETTINGS: "accuracy: { default: { gpqa: 0.5 } }"})
    done, results = repo.run("alpha")
    [score] = [result["accuracy"] for result in results.values()]
    assert (done, score["task"], score["threshold"]) == (code, task, threshold)


def test_resume_runs_the_script_as_it_is_now_unless_a_ref_was_named(repo):
    broken = repo.commit({SCRIPT: script("client --no-tokenizer\nserve false")})
    assert repo.run(C1, "--output", "../now")[0] == repo.run(C1, "--head-ref", broken, "--output", "../ref")[0] == 1
    mended = repo.commit({SCRIPT: serving()})
    code, results = repo.run("--resume", "--output", "../now")
    assert (code, results[C1]["provenance"]["commit"]) == (0, mended)
    done = repo.cli("run", "--resume", "--output", "../ref")
    assert (done.code, f"goes on with the files of {broken[:12]}" in done.err) == (1, True)


def test_resume_measures_again_after_an_edit_in_a_named_folder_and_its_dry_run_says_so(repo):
    repo.commit({SCRIPT: serving(before="export ADAPTERS=adapters"), "adapters/a.txt": "1"})
    repo.run(C1)
    assert repo.cli("run", "--resume", "--dry-run", "--format", "json").json["server-starts"] == 0
    repo.commit({"adapters/a.txt": "2"})
    assert repo.cli("run", "--resume", "--dry-run", "--format", "json").json["server-starts"] == 1
    assert (repo.run("--resume")[0], servers_started(repo)) == (0, 2)


def test_a_narrower_resume_keeps_the_other_results_and_runs_only_its_own(repo):
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [1, 2, 4]")})
    repo.run("alpha", "--output", "runs/a")
    for path in [*repo.path.glob("runs/a/points/*c2*/result.json"), *repo.path.glob("runs/a/points/*c4*/result.json")]:
        path.unlink()
    code, results = repo.run(C2, "--resume")
    assert (code, list(results)) == (0, [C1, C2])
    assert [row["conc"] for row in json.loads(repo.read("runs/a/agg_bmk.json"))] == [1, 2]
    assert len(repo.run("--resume")[1]) == 3


def test_a_dry_run_of_resume_says_which_kept_score_fails_todays_gate(repo):
    repo.commit({MASTER: config("alpha", "tp: 8, conc-list: [32]"), SCRIPT: scoring(gsm8k=0.92)})
    [eval_id] = repo.run("alpha", "--evals-only")[1]
    assert "gate" not in repo.cli("run", "--resume", "--dry-run").err
    repo.write({SETTINGS: "accuracy: { default: { gsm8k: 0.95 } }"})
    [stored] = repo.path.glob("runs/*/points/*/result.json")
    before = stored.read_text()
    done = repo.cli("run", "--resume", "--dry-run")
    assert f"{eval_id} is kept, and fails today's gate" in done.err
    assert (done.code, stored.read_text()) == (0, before)


def test_a_bare_resume_leaves_out_the_concurrencies_that_the_config_has_dropped(repo):
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [1, 2, 4]")})
    repo.run("alpha", "--output", "runs/a")
    next(repo.path.glob("runs/a/points/*c4*/result.json")).unlink()
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [1, 8]")})
    assert f"leaving out {C2}, " in repo.cli("run", "--resume", "--dry-run").err
    code, results = repo.run("--resume")
    assert (code, list(results), servers_started(repo)) == (0, [C1], 1)
    assert [row["conc"] for row in json.loads(repo.read("runs/a/agg_bmk.json"))] == [1]
    # What was measured is not lost.
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [1, 2]")})
    assert (repo.run("alpha", "--resume")[0], servers_started(repo)) == (0, 1)
    assert [row["conc"] for row in json.loads(repo.read("runs/a/agg_bmk.json"))] == [1, 2]


def test_resume_refuses_a_run_whose_concurrencies_are_all_gone(repo):
    repo.run(C1)
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [8]")})
    done = repo.cli("run", "--resume")
    assert (done.code, "no longer have any of the run's concurrencies" in done.err) == (2, True)


def test_resume_refuses_a_run_whose_config_is_gone(repo):
    repo.run(C1)
    repo.commit({MASTER: small("beta")})
    done = repo.cli("run", "--resume")
    assert (done.code, "which the configs no longer have" in done.err) == (2, True)
    assert len(list(repo.path.glob("runs/*/points/*/result.json"))) == 1


def test_a_set_up_may_edit_a_file_and_only_a_copy_of_the_commit_stays_clean(repo):
    edit = "setup sed -i s/1/2/ tables/a.csv\nexport TABLES=tables"
    repo.commit({SCRIPT: serving(before=edit), "tables/a.csv": "1"})
    code, results = repo.run(C1)
    assert (code, "tables/a.csv was edited during the run" in results[C1]["provenance"]["notes"]) == (0, True)
    code, results = repo.run(C1, "--head-ref", "HEAD")
    assert (code, results[C1]["provenance"]["dirty"]) == (0, False)


def test_what_the_set_up_has_built_does_not_outdate_a_result(repo):
    build = "setup bash -c 'cd kernels; touch a.so'\nexport KERNELS=kernels"
    repo.commit({SCRIPT: serving(before=build), "kernels/a.cu": "1", ".gitignore": "*.so"})
    repo.run(C1)
    assert (repo.run("--resume")[0], servers_started(repo)) == (0, 1)


def test_a_narrower_resume_names_the_other_results_that_are_outdated(repo):
    repo.run("alpha")
    repo.commit({SCRIPT: serving("--itl 0.001")})
    assert f"{C2}: its result is outdated" in repo.cli("run", C1, "--resume").err


def test_a_file_edited_later_leaves_a_result_that_is_not_clean_and_is_never_reused(repo):
    repo.commit({SCRIPT: f"echo 2 >> {repo.path}/tables/a.csv\ncat tables/a.csv\n{leaving(RAW)}", "tables/a.csv": "1"})
    code, results = repo.run(C2)
    provenance = results[C2]["provenance"]
    assert (code, provenance["dirty"], provenance.get("reuse-key")) == (0, True, None)


@pytest.mark.parametrize("ignored", ["", "tuned.csv"])
def test_a_result_is_not_clean_if_the_commit_lacks_a_file_that_it_used(repo, ignored):
    repo.commit({SCRIPT: serving(before="export TABLE=tuned.csv"), ".gitignore": ignored})
    repo.write({"tuned.csv": "1"})
    done = repo.cli("run", C1, "--format", "json")
    assert done.json["results"][0]["provenance"]["dirty"]
    assert "it used tuned.csv, which the commit lacks" in done.err


def test_another_process_that_takes_the_port_is_not_measured(repo, tmp_path):
    repo.commit(
        {SCRIPT: script(f"client --no-tokenizer\nsetup bash -c 'echo $PORT > {tmp_path}/port'\nserve sleep 60")}
    )
    with repo.spawn("run", C1) as run:
        port = eventually(lambda: (tmp_path / "port").exists() and (tmp_path / "port").read_text().strip())
        with subprocess.Popen([*shlex.split(SERVER), "--port", port], stdout=subprocess.DEVNULL) as other:
            _, err = run.communicate(timeout=60)
            other.kill()
    assert (run.returncode, f"(process {other.pid}), which this job did not start" in err) == (1, True)


def test_a_hosted_scripts_own_port_must_have_been_free(repo, server, monkeypatch):
    port = int(server().rpartition(":")[2])
    Fork(repo, monkeypatch).write(unchanged(f"PORT={port}", start="tail -f /dev/null"), "tp: 1, conc-list: [1]")
    code, results = repo.run("alpha")
    assert (code, f"port {port} was in use before" in results[C1]["failure"]["message"]) == (1, True)


@pytest.mark.parametrize(("before", "is_noted"), [("", True), ("client --served-model scripted", False)])
def test_a_server_that_lists_another_model_gets_a_note(repo, before, is_noted):
    repo.commit({SCRIPT: serving(before=before)})
    done = repo.cli("run", C1)
    assert (done.code, "the server lists scripted, and not org/alpha" in done.err) == (0, is_noted)


def test_fewer_prompts_than_the_concurrency(repo):
    repo.commit({SCRIPT: script("client --no-tokenizer --num-prompts 1\nserve engine")})
    done = repo.cli("run", "alpha")
    assert (done.code, f"{SCRIPT}:3: error: {C2}: 1 prompts cannot reach concurrency 2" in done.err) == (1, True)
    assert servers_started(repo) == 0

    one = {"num_prompts": 1, "completed": 1, "output_lens": [8], "total_input_tokens": 30, "total_output_tokens": 8}
    repo.commit({SCRIPT: leaving(RAW | one)})
    assert repo.run(C2)[1][C2]["failure"]["message"] == "1 requests cannot reach concurrency 2"


@pytest.mark.parametrize(
    ("launch", "words", "is_warned"),
    [
        ("{}", [], True),
        ("{lab: {env: {A: b}}}", [], True),
        ("{lab: {backend: slurm}}", [], True),
        ("{lab: {overrides: [{when: {node: lab_0}, backend: docker}]}}", [], True),
        ("{lab: {backend: slurm, container: none}}", [], False),
        ("{lab: {backend: local}}", [], False),
        ("{lab: {backend: docker}}", [], False),
        ("{}", ["--backend", "local"], False),
    ],
)
def test_an_image_that_would_not_run_gets_a_warning(repo, launch, words, is_warned):
    repo.write({RUNNERS: f"{LABELS}launch: {launch}"})
    done = repo.cli("run", "alpha", "--dry-run", *words)
    assert (done.code, "would run on the host" in done.err) == (0, is_warned)


def test_the_library_may_come_through_other_files(repo):
    repo.commit(
        {
            "benchmarks/base.sh": 'if true; then . "${BASH_SOURCE%/*}/sweepgate.sh"; fi',
            "benchmarks/common.sh": 'source "${BASH_SOURCE%/*}/base.sh"',
            SCRIPT: serving().replace("sweepgate.sh", "common.sh"),
        }
    )
    code, results = repo.run(C1)
    assert (code, results[C1]["provenance"]["driver"]) == (0, "sweepgate")


def test_a_run_folder_that_a_script_happens_to_name_is_none_of_its_files(repo):
    repo.commit({SCRIPT: serving(before="export SAVE_TO=results")})
    repo.run(C1, "--output", "results/a")
    code, results = repo.run("alpha", "--resume", "--output", "results/a")
    assert (code, [result["provenance"]["dirty"] for result in results.values()]) == (0, [False, False])


def test_the_librarys_path_may_be_in_a_variable(repo):
    repo.commit({SCRIPT: 'LIBRARY=benchmarks/sweepgate.sh\nsource "$LIBRARY"\nclient --no-tokenizer\nserve engine'})
    assert repo.cli("run", C1, "--dry-run", "--format", "json").json["jobs"][0]["driver"] == "sweepgate"


def test_a_script_that_comes_to_serve_unforeseen_ends_at_once(repo):
    repo.commit({SCRIPT: "source ./own.sh\nserve sleep 20", ".gitignore": "own.sh"})
    repo.write({"own.sh": "source benchmarks/sweepgate.sh"})
    assert "nobody would measure this server" in repo.cli("run", C1).err


def test_each_password_of_a_list_of_addresses_is_kept_out(repo, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "https://u:first-secret@a.test/x https://second-secret@b.test/y")
    repo.commit({SCRIPT: serving(before="setup bash -c 'echo $PIP_EXTRA_INDEX_URL'")})
    assert repo.run(C1)[0] == 0
    [log] = repo.path.glob("runs/*/servers/*/server.log")
    assert ("-secret" in log.read_text(), "@b.test" in log.read_text()) == (False, True)
