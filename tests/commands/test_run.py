"""`sweepgate run`, through real launch scripts and scripted servers."""

import json
import signal
from importlib import metadata

import pytest

from helpers import MASTER, SCRIPT, eventually, json_lines, script, serving, small

C1, C2 = "alpha/32_8/tp1/c1", "alpha/32_8/tp1/c2"


def test_points_share_a_server_and_never_a_prompt(repo, tmp_path):
    commit = repo.commit({MASTER: small(), SCRIPT: serving(f"--record {tmp_path}/seen", "export FAST=1")})
    done = repo.cli("run", "alpha", "--output", tmp_path / "run")
    assert done.code == 0, done.err
    assert [line.split()[:3] for line in done.out.strip().splitlines()[-2:]] == [[C1, "ok", "2/2"], [C2, "ok", "4/4"]]
    timed = [request for request in json_lines(tmp_path / "seen") if request.get("stream")]
    assert len({request["_pid"] for request in timed}) == 1
    assert len({request["prompt"][:30] for request in timed}) == len(timed) == 6
    result = json.loads(next((tmp_path / "run/points").glob("*c2*/result.json")).read_text())
    provenance = result["provenance"]
    assert (provenance["commit"], provenance["launches"]["server"]["env"]) == (commit, {"FAST": "1"})
    assert {"start", "measure"} <= provenance["seconds"].keys()
    assert "image" not in provenance  # none was used
    assert provenance["packages"]["httptools"] == metadata.version("httptools")
    assert not repo.strays()
    assert "not empty" in repo.cli("run", "alpha", "--output", tmp_path / "run").err


def test_a_script_edited_during_the_run_is_not_run_under_the_old_name(repo):
    repo.commit({MASTER: small(), SCRIPT: serving(before=f"setup sed -i '$a # edited' {SCRIPT}")})
    _, results = repo.run("alpha", "--fresh-server")
    assert ["edited during the run" in result["failure"]["message"] for result in results.values()] == [True, True]


def test_fresh_server_starts_one_for_each_point(repo):
    repo.write({MASTER: small()})
    _, results = repo.run("alpha", "--fresh-server")
    assert results[C1]["provenance"]["server"] != results[C2]["provenance"]["server"]


def test_another_commit_runs_with_its_own_script(repo):
    commit = repo.commit({MASTER: small()})
    repo.write({SCRIPT: script("serve false")})
    code, results = repo.run("alpha", "--head-ref", commit)
    assert (code, results[C1]["provenance"]["dirty"]) == (0, False)


@pytest.mark.parametrize(
    ("command", "message"), [("bash -c 'exit 3'", "exited with code 3"), ("sleep 100", "deadline of 0.5 s")]
)
def test_a_server_that_never_answers_fails_its_points(repo, command, message):
    repo.write({MASTER: small(), SCRIPT: script(f"client --no-tokenizer\nserve {command}")})
    code, results = repo.run("alpha", "--start-timeout", "0.5" if "sleep" in command else "60")
    assert (code, [result["status"] for result in results.values()]) == (1, ["failed", "failed"])
    assert message in results[C1]["failure"]["message"]
    assert not repo.strays()


def test_a_missing_tokenizer_is_found_before_the_server_starts(repo):
    repo.write({MASTER: small(model="./nowhere"), SCRIPT: script("serve touch started")})
    done = repo.cli("run", "alpha")
    assert done.code == 2
    assert "no tokenizer.json" in done.err
    assert not (repo.path / "started").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_a_stopped_run(repo, tmp_path, number):
    daemon = "setup bash -c 'setsid sleep 100 >/dev/null 2>&1 &'"
    repo.write({MASTER: small(), SCRIPT: serving(f"--fault hang --record {tmp_path}/seen", daemon)})
    with repo.spawn("run", "alpha") as run:
        eventually(lambda: (tmp_path / "seen").exists() and '"stream": true' in (tmp_path / "seen").read_text())
        run.send_signal(number)
        assert "Traceback" not in run.communicate()[1]
    assert eventually(lambda: not repo.strays())


@pytest.mark.parametrize("command", ["run alpha", "ab alpha --head-env FAST=1 --repeats 1"])
def test_git_ignores_runs_also_if_the_first_one_was_given_a_name(repo, command):
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [1]")})
    done = repo.cli(*command.split(), "--output", "runs/before")
    assert (repo.path / "runs/before").is_dir(), done.err
    assert repo.git("status", "--porcelain") == ""
