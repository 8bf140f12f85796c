"""`run --reuse`: which earlier results are taken, and what a dry run says of the others."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from commands.test_self_driven import RAW, leaving
from docker_standin import DockerStandIn
from helpers import MASTER, RUNNERS, SCRIPT, SETTINGS, config, entry, serving, small, workers
from look_alikes import Fork, unchanged
from sweepgate.run.backends.docker import Docker
from sweepgate.run.backends.host import Host

C1, C2 = "alpha/32_8/tp1/c1", "alpha/32_8/tp1/c2"


@pytest.fixture
def repo(repo):
    repo.commit({MASTER: small(), SETTINGS: "history: ../history\nretries: { most: 0 }\n", ".gitignore": "runs/"})
    return repo


def origins(results):
    return [result["provenance"].get("reused-from") for result in results.values()]


def reasons(repo, *words):
    """For each task, why it would be measured, or None if it would be reused."""
    jobs = repo.cli("run", *words, "--dry-run", "--format", "json", "--reuse").json["jobs"]
    return [task.get("measured-because") for job in jobs for task in job["points"] + job["evals"]]


def rewrite_results(repo, change):
    for path in repo.path.glob("runs/*/points/*/result.json"):
        result = json.loads(path.read_text())
        change(result)
        path.write_text(json.dumps(result))


def test_a_smoke_run_counts_toward_the_sweep_and_its_origin_is_passed_on(repo, tmp_path):
    a, b, c = (str(tmp_path / name) for name in "abc")
    repo.run("alpha", "--trim-conc", "--output", a)
    assert origins(repo.run("alpha", "--output", b, "--reuse", a)[1]) == [a, None]
    repo.commit({SCRIPT: serving(before="# A comment.")})
    code, results = repo.run("alpha", "--output", c, "--reuse", b)
    assert (code, origins(results), list(tmp_path.glob("c/servers/*"))) == (0, [a, b], [])


def test_a_dry_run_names_what_has_changed_and_the_hours_saved(repo):
    _, results = repo.run("alpha")
    repo.write({SCRIPT: serving('"${more[@]}"', before="more=()\nif ((CONC > 1)); then more=(--itl 0.001); fi")})
    shown = repo.cli("run", "alpha", "--dry-run", "--reuse").out
    assert f"# {C1} is reused from {repo.path}/runs/" in shown
    assert f"# {C2} is measured, because the server's command changed" in shown
    assert "Reusing 1 result saves" in shown

    hours = repo.cli("run", "alpha", "--dry-run", "--format", "json", "--reuse").json["gpu-hours"]
    seconds = results[C1]["provenance"]["seconds"]
    assert hours == pytest.approx({"saved": sum(seconds.values()) / 3600, "expected": (7 + 5) / 60})
    repo.write({SCRIPT: serving(), MASTER: small("alpha", "tp: 1, conc-list: [1, 4]")})
    hours = repo.cli("run", "alpha", "--dry-run", "--format", "json", "--reuse").json["gpu-hours"]
    assert hours["saved"] == pytest.approx(seconds["measure"] / 3600)  # the new point needs the same server
    repo.write({MASTER: small(image="example/server:v2")})
    assert reasons(repo, C1) == ["the image changed"]


@pytest.mark.parametrize(
    ("days", "reason"),
    [(6, None), (8, "its earlier result is older than 7 days"), (-1, "its earlier result is dated in the future")],
)
def test_age(repo, days, reason):
    repo.run(C1)
    finished = datetime.now(UTC) - timedelta(days=days)
    rewrite_results(repo, lambda result: result.update(finished=finished.isoformat()))
    assert reasons(repo, C1) == [reason]
    repo.write({SETTINGS: "reuse: { max-age-days: 5 }"})
    assert reasons(repo, C1) != [None]


def test_an_invalid_result_is_measured_again(repo):
    repo.commit({SCRIPT: serving("--fault short")})
    repo.run(C1)
    assert reasons(repo, C1) == ["its earlier result is invalid"]


def test_a_damaged_result_is_a_warning_and_a_missing_folder_an_error(repo):
    repo.run(C1)
    for path in repo.path.glob("runs/*/points/*/result.json"):
        path.write_text("{")
    done = repo.cli("run", C1, "--dry-run", "--reuse")
    assert (done.code, "result.json" in done.err, "it has no earlier result" in done.out) == (0, True, True)
    done = repo.cli("run", "--reuse", "alpha")
    assert (done.code, "A selection goes before --reuse" in done.err) == (2, True)


def test_history_serves_without_the_run_folder(repo, tmp_path):
    repo.run("alpha", "--output", tmp_path / "a")
    assert repo.cli("history", "add", tmp_path / "a").code == 0
    (tmp_path / "a").rename(tmp_path / "gone")
    code, results = repo.run("alpha", "--reuse")
    assert (code, origins(results)) == (0, [str(tmp_path / "a")] * 2)


def test_an_entry_for_an_unchanged_config_gets_a_new_measurement_once(repo):
    repo.run("alpha")
    repo.branch(add=entry("alpha", text="Measure again"))
    assert set(reasons(repo)) == {"an entry names its config, which has not changed, and so asks for a new measurement"}
    repo.run()
    repo.commit(message="Another push")
    assert reasons(repo) == [None, None]


def test_an_entry_for_an_added_concurrency_keeps_the_others(repo):
    repo.run("alpha")
    repo.branch({MASTER: small("alpha", "tp: 1, conc-list: [1, 2, 4]")}, add=entry("alpha", text="Add a point"))
    assert reasons(repo) == [None, None, "it has no earlier result"]


def test_an_experiment_leaves_nothing_to_reuse(repo, tmp_path):
    assert repo.cli("ab", C1, "--head-env", "A=1", "--repeats", "2", "--output", tmp_path / "ab").code in (0, 1)
    results = [json.loads(path.read_text()) for path in tmp_path.glob("ab/*/points/*/result.json")]
    assert [result["provenance"].get("reuse-key") for result in results] == [None] * 4


def test_a_tag_that_moves_is_reused_only_while_its_digest_is_known_to_be_the_same(repo, tmp_path, monkeypatch):
    """The containers are left out: the script runs on the host."""
    tag, old, new = "example/server:nightly", "sha256:" + "a" * 64, "sha256:" + "b" * 64
    docker = DockerStandIn(tmp_path / "bin", monkeypatch)
    monkeypatch.setattr(Docker, "start", lambda self, run: Host(self.site).start(run))
    repo.commit({MASTER: small(image=tag), RUNNERS: "labels: {lab: []}\nlaunch: {lab: {backend: docker}}"})
    docker.set(registry={tag: old})
    assert repo.run(C1)[0] == 0
    assert reasons(repo, C1) == [None]
    for registry in ({tag: new}, None):
        docker.set(registry=registry)
        assert reasons(repo, C1) == ["its image has no tag, or one that moves"]
    docker.set(local={tag: new}, registry={tag: new})
    assert reasons(repo, C1) == ["the image changed"]
    assert len(docker.calls("pull")) == 1


def test_a_hosted_script_is_not_started_for_what_is_reused(repo, monkeypatch):
    fork = Fork(repo, monkeypatch)
    fork.write(unchanged())
    repo.run("alpha")
    fork.write(unchanged("# A comment."))
    code, results = repo.run("alpha", "--reuse")
    assert (code, None in origins(results), fork.calls()) == (0, False, ["engine"])


def test_a_self_driven_script_runs_only_for_the_new_point(repo, tmp_path):
    repo.commit({SCRIPT: f"echo $CONC >>{tmp_path}/started.log\n{leaving(RAW)}"})
    repo.run(C2)
    repo.run("alpha", "--reuse")
    assert (tmp_path / "started.log").read_text().split() == ["2", "1"]


def test_a_launchers_points_are_measured_together_or_not_at_all(repo):
    body = f"for conc in $CONC_LIST; do\n{leaving(RAW, '${RESULT_FILENAME}_${conc}.json')}done"
    body = body.replace('"max_concurrency": 2', "\"max_concurrency\": '$conc'")
    space = f"conc-list: [2, 4], {workers('additional-settings: [CONFIG_FILE=recipes/a.yaml]')}"
    repo.commit(
        {
            MASTER: small("alpha", space, multinode=True, disagg=True),
            RUNNERS: "labels: {lab: []}\nlaunch: {lab: {launcher: [bash, runners/launch.sh]}}",
            "runners/launch.sh": body,
        }
    )
    assert repo.run("alpha")[0] == 0
    assert reasons(repo, "alpha") == [None, None]
    rewrite_results(repo, lambda result: result["conc"] == 4 and result.update(status="invalid"))
    assert reasons(repo, "alpha") == [
        "its server depends on other points, which must be measured",
        "its earlier result is invalid",
    ]


def test_a_reused_score_is_judged_by_todays_gate(repo, tmp_path):
    scores = {
        "results": {"gsm8k": {"exact_match,strict-match": 0.92}},
        "n-samples": {"gsm8k": {"original": 100, "effective": 100}},
    }
    body = f"echo >>{tmp_path}/started.log\n{leaving(scores, 'results_1.json')}"
    repo.commit({MASTER: config("alpha", "tp: 8, conc-list: [32]"), SCRIPT: body})
    assert repo.run("alpha", "--evals-only")[0] == 0

    repo.commit({SETTINGS: "accuracy: { default: { gsm8k: 0.95 } }"})
    code, results = repo.run("alpha", "--evals-only", "--output", "runs/0-first-by-name", "--reuse")
    [result] = results.values()
    assert (code, result["status"] == "ok", result["accuracy"]["threshold"]) == (1, False, "0.95")
    assert (tmp_path / "started.log").read_text() == "\n"

    repo.commit({SETTINGS: "accuracy: { default: { gsm8k: 0.9 } }"})
    assert repo.run("alpha", "--evals-only", "--reuse")[0] == 0
    assert (tmp_path / "started.log").read_text() == "\n"


def test_an_entry_for_an_unchanged_config_does_not_get_the_result_of_a_squashed_branch(repo):
    repo.branch({MASTER: small(image="example/server:v2")}, add=entry("alpha"))
    repo.run(C1)
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--squash", "pr")
    repo.commit()
    repo.branch(add=entry("alpha", text="Again", link="https://github.com/o/r/pull/8"), name="again")
    assert "asks for a new measurement" in reasons(repo)[0]


def test_a_resumed_run_does_not_call_its_own_results_reused(repo):
    repo.run("alpha", "--output", "runs/a")
    repo.commit({SCRIPT: serving(before="# A comment.")})
    _, results = repo.run("alpha", "--resume", "--output", "runs/a", "--reuse")
    assert (origins(results), len(list(repo.path.glob("runs/a/servers/*")))) == ([None, None], 1)
