"""Submodules in the work tree and in copies of other commits. Their remotes are folders."""

import json
import shutil

import pytest

from helpers import MASTER, SCRIPT, Repo, small
from sweepgate.config.project import Project
from sweepgate.launch.checkout import checked_out

RAW = {"num_prompts": 20, "completed": 20, "max_concurrency": 2, "duration": 1, "output_lens": [8] * 20}
RAW |= {"total_input_tokens": 600, "total_output_tokens": 160, "output_throughput": 160, "total_token_throughput": 760}
LEAVES_RESULT = f"echo '{json.dumps(RAW)}' >$RESULT_FILENAME.json\n"
OTHER_SCRIPT = SCRIPT.replace("fp8", "fp4")


def new_repo(path, files):
    path.mkdir()
    made = Repo(path)
    made.git("init", "-qb", "main")
    made.commit(files)
    return made


@pytest.fixture
def tool(repo, tmp_path, monkeypatch):
    """The remote of the submodule utils/tool, which `alpha` uses and `beta` does not."""
    for name, value in {"COUNT": "1", "KEY_0": "protocol.file.allow", "VALUE_0": "always"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    remote = new_repo(tmp_path / "tool", {"version": "one"})
    repo.git("submodule", "add", "-q", str(remote.path), "utils/tool")
    point = "tp: 1, conc-list: [2]"
    files = {MASTER: small("alpha", point) + small("beta", point, precision="fp4"), OTHER_SCRIPT: LEAVES_RESULT}
    repo.commit(files | {SCRIPT: f"grep -q one utils/tool/version && {LEAVES_RESULT}"})
    return remote


def clone_of(repo, tmp_path):
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    return Repo(tmp_path / "clone")


def move_pointer(repo):
    repo.git("submodule", "update", "-q", "--remote", "--init", "--recursive")
    return repo.commit()


def test_a_copy_has_its_own_commits_submodules_and_theirs_without_their_remotes(repo, tool, tmp_path, monkeypatch):
    inner = new_repo(tmp_path / "inner", {"deep": "here"})
    tool.git("submodule", "add", "-q", str(inner.path), "inner")
    tool.commit({"version": "two"})
    later = move_pointer(repo)
    repo.git("rm", "-q", "utils/tool")
    repo.commit()
    shutil.rmtree(tool.path)
    shutil.rmtree(inner.path)

    monkeypatch.chdir(repo.path)
    with checked_out(Project.here().at(later)) as root:
        assert [(root / "utils/tool" / name).read_text() for name in ("version", "inner/deep")] == ["two", "here"]
    with checked_out(Project.here().at(f"{later}~")) as root:
        assert [path.read_text() for path in (root / "utils/tool").iterdir()] == ["one"]
    assert repo.git("status", "--porcelain") == ""


def test_only_a_real_run_of_a_job_that_uses_a_submodule_fetches_it(repo, tool, tmp_path):
    clone = clone_of(repo, tmp_path)
    assert clone.cli("check").code == 0
    assert clone.cli("run", "alpha", "--dry-run").code == 0
    assert clone.run("beta")[0] == 0
    assert list((clone.path / "utils/tool").iterdir()) == []
    assert clone.run("alpha")[0] == 0


def test_a_submodule_that_cannot_be_fetched_is_named_before_anything_starts(repo, tool, tmp_path):
    clone = clone_of(repo, tmp_path)
    shutil.rmtree(tool.path)
    done = clone.cli("run", "alpha", "--output", tmp_path / "run")
    assert "the submodule utils/tool is needed by alpha" in done.err
    assert "does not exist" in done.err
    assert "git submodule update --init --recursive utils/tool" in done.err
    assert not (tmp_path / "run/servers").exists()


def test_an_older_commit_runs_in_a_clone_that_has_only_the_newest_of_its_submodule(repo, tool, tmp_path):
    """As the base of a pair does in a workflow, whose checkout is shallow."""
    repo.git("config", "--file", ".gitmodules", "submodule.utils/tool.url", f"file://{tool.path}")
    older = repo.commit()
    tool.commit({"version": "two"})
    move_pointer(repo)
    clone = clone_of(repo, tmp_path)
    clone.git("submodule", "update", "-q", "--init", "--depth=1")
    assert clone.run("alpha", "--head-ref", older)[0] == 0
    assert clone.read("utils/tool/version") == "two"


def test_a_submodule_in_the_project_folder_is_fetched_and_its_move_is_no_change(repo, tool, tmp_path):
    repo.git("checkout", "-qb", "pr")
    moved = repo.move_into_folder("utils")
    assert repo.planned("--affected") == []
    repo.commit()
    clone = clone_of(repo, tmp_path)
    assert clone.run("alpha", "--head-ref", moved)[0] == 0
    assert clone.read("inferencex-e2e/utils/tool/version") == "one"
