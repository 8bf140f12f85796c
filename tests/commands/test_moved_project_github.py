"""`init` and the workflows' steps in a repository that keeps its project in `inferencex-e2e/`."""

import shutil

import pytest

from github_rig import Sweep, github, settings
from helpers import FOLDER, MASTER, ROOT, SCRIPT, inside, serving, small
from released import V1

__all__ = ["github"]

URL = "git+https://example.org/s.git@2"
FULL = "non-canary-full-sweep-enabled"
LIBRARY = "benchmarks/sweepgate.sh"
RECIPE = "benchmarks/single_node/srt-slurm-recipes/m/a.yaml"
SUITES = {
    "scripts": {"paths": ["benchmarks/", f"!{FOLDER}/benchmarks/notes/"], "select": "beta"},
    "tools": {"paths": [f"/{FOLDER}/tools/"], "select": "alpha"},
}


def as_main(repo):
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")


@pytest.fixture
def sweep(repo, github, tmp_path, monkeypatch):
    """A pull request that only moves the project."""
    repo.commit(settings(suites=SUITES) | {MASTER: small("alpha") + small("beta"), "README.md": "Stays.\n"})
    as_main(repo)
    repo.git("checkout", "-qb", "pr")
    repo.move_into_folder()
    return Sweep(repo, github, tmp_path, monkeypatch)


def test_a_move_starts_no_job_and_gets_no_tag(sweep, github):
    sweep.pull(FULL)
    assert sweep.plan() == {}
    assert sweep.finish()[1] == "success"
    sweep.pull(step="bots")
    assert github.pull["title"] == "Tune"


@pytest.mark.parametrize(
    ("path", "keys"), [("benchmarks/a.txt", {"beta"}), ("benchmarks/notes/a.txt", set()), ("tools/a.txt", {"alpha"})]
)
def test_a_suites_patterns_may_start_at_the_root_or_at_the_project_folder(sweep, path, keys):
    sweep.repo.commit(inside({path: ""}))
    sweep.pull(FULL)
    sweep.plan()
    assert {task.partition("/")[0] for task in sweep.planned_ids()} == keys


def test_a_changelog_file_is_swept_and_a_fault_is_annotated_where_github_finds_it(sweep):
    as_main(sweep.repo)
    sweep.repo.commit(inside({"perf-changelog/7.yaml": "config-keys: [alpha]\ndescription: [Retune]\n"}))
    sweep.pull(FULL)
    [[job]] = sweep.plan().values()
    sweep.measure(job["id"])
    assert sweep.finish()[1] == "success"

    sweep.repo.commit(inside({SCRIPT: "if"}))
    sweep.pull(FULL)
    sweep.plan()
    assert f"::error file={FOLDER}/{SCRIPT}," in sweep.done.out
    sweep.finish()
    assert f"{FOLDER}/benchmarks/single" in (sweep.folder / "STEP_SUMMARY").read_text()


def test_the_bots_tag_by_path_and_find_the_owners_of_scripts_and_recipes(sweep, github):
    with_recipe = small("gamma", "tp: 1, conc-list: [1], srt-recipe: a.yaml", srt_recipe_dir="m")
    owners = f"/{FOLDER}/benchmarks/ @scripts\n/{FOLDER}/{RECIPE} @recipes\n"
    sweep.repo.commit({".github/CODEOWNERS": owners})
    as_main(sweep.repo)
    files = {SCRIPT: serving("--itl 0.01"), MASTER: small("alpha") + with_recipe, RECIPE: "{}", "utils/a.py": ""}
    sweep.repo.commit(inside(files))
    sweep.pull(step="bots")
    assert github.pull["title"] == "[vLLM] [Tooling] Tune"
    [reminder] = github.comments
    assert "alpha: @scripts\n" in reminder["body"]
    assert "gamma: @recipes" in reminder["body"]


def listed(done, verb):
    return {line.split()[1] for line in done.out.splitlines() if line.startswith(verb)}


def test_init_swaps_the_workflows_at_the_root_and_leaves_infx_alone(repo):
    repo.move_into_folder()
    superseded = {
        "run-sweep": "run: python -m infx.matrix.plan\nuses: $/.github/workflows/tmpl.yml",
        "e2e-tests": "run: env A=b uv run --exclude-newer PT12H python -P -m infx.matrix.revision generate .",
        "tmpl": "on: workflow_call",
        "dispatch": "uses: $/.github/workflows/e2e-tests.yml",
    }
    kept = {"guard": "run: python -m infx.matrix.changelog check", "other": "run: python -m tool.plan"}
    repo.write({f".github/workflows/{name}.yml": text for name, text in (superseded | kept).items()})
    repo.write({".github/workflows/notes.yml": "jobs: {run: gh run list --workflow run-sweep.yml}"})
    repo.commit(inside({"infx/matrix/plan.py": "", "infx/reuse.py": 'WORKFLOW = "run-sweep.yml"'}))

    done = repo.cli("init", "--replace", "--source", URL)
    assert listed(done, "replaced") == {f".github/workflows/{name}.yml" for name in superseded}
    assert f"{FOLDER}/infx/reuse.py:1: warning: names .github/workflows/run-sweep.yml" in done.err
    assert ".github/workflows/notes.yml:1: warning: names .github/workflows/run-sweep.yml" in done.err
    assert {".github/workflows/sweep.yml", f"{FOLDER}/configs/sweepgate.yaml"} <= listed(done, "wrote")
    assert f"{FOLDER}/{LIBRARY}" in listed(done, "kept")
    assert sorted(path.name for path in repo.path.iterdir()) == [".git", ".github", FOLDER]
    assert not (repo.path / FOLDER / ".github").exists()
    assert repo.git("status", "--porcelain", f"{FOLDER}/infx") == ""

    again = repo.cli("init")
    assert listed(again, "wrote") == set()
    assert "warning" not in again.err


def test_an_update_follows_the_copies_that_moved_and_those_that_stayed(empty_repo):
    shutil.copytree(V1 / "repository", empty_repo.path, dirs_exist_ok=True)
    empty_repo.commit()
    empty_repo.move_into_folder()
    done = empty_repo.cli("init", "--update", "--source", URL)
    assert f"{FOLDER}/{LIBRARY}" in listed(done, "updated")
    assert "utils/process_changelog.py" in listed(done, "current")
    assert listed(done, "missing") == set()
    assert empty_repo.read(f"{FOLDER}/{LIBRARY}") == (ROOT / LIBRARY).read_text()
    assert not (empty_repo.path / "benchmarks").exists()
