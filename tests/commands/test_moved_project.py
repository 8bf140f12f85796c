"""Commands in a repository that keeps its project in `inferencex-e2e/`, and across its move there."""

import pytest

from helpers import CHANGELOG, FOLDER, MASTER, SCRIPT, SETTINGS, cli, entry, inside, serving, small
from look_alikes import Fork, unchanged

POINT = "tp: 1, conc-list: [1]"
MOVED_MASTER = f"{FOLDER}/configs/amd-master.yaml"


@pytest.fixture
def moved(repo):
    """`main` has the older layout, and the branch that is checked out has moved."""
    repo.commit({MASTER: small("alpha", POINT), "README.md": "Stays.\n"})
    repo.git("checkout", "-qb", "pr")
    repo.move_into_folder()
    return repo


def places(done):
    return {(finding["rule"], finding["file"]) for finding in done.json}


def test_a_move_affects_nothing_and_needs_no_entry(moved):
    assert moved.planned("--affected") == []
    assert moved.planned() == []
    assert moved.cli("check", "--base-ref", "main", "--format", "json").json == []

    moved.write(inside({SCRIPT: serving("--itl 0.01")}))
    assert moved.planned("--affected") == ["alpha/32_8/tp1/c1"]


def test_results_from_before_the_move_are_reused_and_are_the_baseline(repo, tmp_path):
    repo.commit({MASTER: small("alpha", POINT), SETTINGS: "history: kept"})
    _, before = repo.run("alpha")
    [run] = (repo.path / "runs").glob("2*")
    assert repo.cli("history", "add", run).code == 0
    repo.commit()
    repo.move_into_folder("kept")

    below = repo.path / FOLDER / "benchmarks"
    [reused] = cli("run", "alpha", "--reuse", "--format", "json", cwd=below).json["results"]
    assert reused["provenance"]["reused-from"]
    _, after = repo.run("alpha", "--output", tmp_path / "after")
    for name in ("fingerprint", "reuse-key"):
        assert after[reused["id"]]["provenance"][name] == before[reused["id"]]["provenance"][name]
    assert not after[reused["id"]]["provenance"].get("dirty")
    comparison = cli("compare", "--head", tmp_path / "after", "--format", "json", cwd=below).json
    assert {point["id"] for point in comparison["points"]} == {reused["id"]}
    assert "alpha/32_8/tp1" in cli("report", "--format", "markdown", cwd=below).out


def test_an_unchanged_script_runs_in_the_project_folder_with_the_key_that_it_had(repo, monkeypatch):
    [before] = Fork(repo, monkeypatch).dry_run(unchanged(), POINT)["jobs"][0]["points"]
    repo.commit()
    repo.move_into_folder()
    code, results = repo.run("alpha")
    assert (code, results[before["id"]]["provenance"]["reuse-key"]) == (0, before["reuse-key"])


def test_bisect_finds_a_commit_after_the_move(moved):
    culprit = moved.commit(inside({SCRIPT: serving("--fault garbage")}))
    found = moved.cli("bisect", "alpha", "--good", "main", "--format", "json").json
    assert (found["first-bad"], found["skipped"]) == (culprit, {})


def test_findings_name_their_files_from_the_root_wherever_the_command_runs(moved):
    workflow = "jobs:\n  a:\n    runs-on: nowhere\n    steps:\n      - run: |\n"
    workflow += "          git clone --depth 1 URL a\n          git -C a checkout v1\n"
    moved.commit(inside({SCRIPT: "if", MASTER: small("alpha", colour="red") + small("beta")}))
    moved.commit({".github/workflows/a.yml": workflow})
    expected = {
        ("schema", MOVED_MASTER),
        ("script-syntax", f"{FOLDER}/{SCRIPT}"),
        ("unknown-runner", ".github/workflows/a.yml"),
        ("shallow-checkout", ".github/workflows/a.yml"),
    }
    below = moved.path / FOLDER / "configs"
    assert places(cli("check", "--format", "json", cwd=below)) >= expected
    assert f"file={MOVED_MASTER}," in moved.cli("check", "--format", "github").out
    assert cli("plan", "alpha", cwd=below).err.startswith(f"{MOVED_MASTER}:")
    assert moved.cli("triage", "configs/absent.log").err.startswith("configs/absent.log:")

    moved.git("checkout", "-q", "main")
    assert places(moved.cli("check", "--head-ref", "pr", "--format", "json")) >= expected
    assert moved.cli("plan", "alpha", "--head-ref", "pr").err.startswith(f"{MOVED_MASTER}:")


def test_a_schedule_is_checked_against_the_workflow_at_the_root(moved):
    moved.write(inside({SETTINGS: "github: {schedule: {select: alpha}}"}) | {".github/workflows/sweep.yml": "on: {}"})
    assert ("untriggered-schedule", f"{FOLDER}/configs/sweepgate.yaml") in places(
        moved.cli("check", "--format", "json")
    )


@pytest.mark.parametrize("left", [MASTER, "configs/new-master.yaml"])
def test_configs_outside_the_project_folder_are_named(moved, left):
    moved.write({left: small("gamma")})
    assert ("unread-file", left) in places(moved.cli("check", "--format", "json"))
    done = moved.cli("plan", "*")
    assert (done.code, "gamma" in done.out) == (0, False)
    assert f"{left}: warning: " in done.err


def test_configs_in_a_folder_that_lacks_its_runner_file_are_named(repo):
    repo.write({MOVED_MASTER: small("gamma")})
    assert f"{MOVED_MASTER}: warning: " in repo.cli("plan", "*").err
    (repo.path / MASTER).unlink()
    assert f"{FOLDER}/configs/runners.yaml" in repo.cli("plan", "*").err


def test_the_drop_in_scripts_take_a_name_from_the_root_or_the_project_folder(moved):
    moved.commit(inside({CHANGELOG: moved.read(f"{FOLDER}/{CHANGELOG}") + entry("alpha")}))
    moved.write({MOVED_MASTER: "# Edited.\n" + moved.read(MOVED_MASTER)})
    for name in (CHANGELOG, f"{FOLDER}/{CHANGELOG}"):
        done = moved.changelog_matrix("--changelog-file", name)
        assert len(done.json["changelog_metadata"]["entries"]) == 1
        assert done.err.startswith(f"{MOVED_MASTER}: warning: the working tree differs")
    assert len(moved.generate("full-sweep", "--config-files", "configs/amd-master.yaml").json) == 1


def test_import_writes_into_the_project_folder(moved, tmp_path):
    (tmp_path / "m.yaml").write_text("model_name: org/m\naccuracy_threshold: 0.9\nnum_questions: 8\nnum_fewshot: 0\n")
    words = ("import", "vllm-eval", tmp_path / "m.yaml", "--image", "a:v1", "--runner", "lab")
    master = f"{FOLDER}/configs/vllm-eval-m-master.yaml"
    assert master in moved.cli(*words).out
    assert {line.split()[1].partition("/")[0] for line in moved.git("status", "--porcelain").splitlines()} == {FOLDER}
    moved.commit({master: moved.read(master) + "# Edited.\n"})
    assert moved.cli(*words).code == 0
