"""Files in Git LFS. A stand-in takes the place of `git lfs`, and its server is a folder."""

import hashlib
import os
import subprocess

import pytest
import yaml

from helpers import MASTER, ROOT, SCRIPT, serving, small
from sweepgate.base.findings import InputError
from sweepgate.base.progress import Progress
from sweepgate.config.project import Project
from sweepgate.launch.checkout import checked_out
from sweepgate.launch.lfs import provide_lfs_files
from sweepgate.plan.jobs import Plan

TABLE = "data/table.bin"
CONTENT = b"tuned"
OID = hashlib.sha256(CONTENT).hexdigest()
# Like the real one, `smudge` gives the pointer back if it is told to skip, and `pull` leaves the work tree alone and
# still succeeds until `git lfs install` has been run.
GIT_LFS = """#!/bin/bash
content_of() { cat "$LFS_SERVER/$(sed -n 's/^oid sha256://p')"; }
case $1 in
    smudge) if [[ ${GIT_LFS_SKIP_SMUDGE:-} == 1 ]]; then cat; else content_of; fi ;;
    pull)
        git config filter.lfs.clean >/dev/null || { echo "Git LFS is not installed for this repository."; exit; }
        path=${2#--include=/}
        content=$(content_of <"$path") && printf %s "$content" >"$path" ;;
esac
"""


def pointer(oid):
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(CONTENT)}\n"


@pytest.fixture
def server(repo, tmp_path, monkeypatch):
    """It has the table that `alpha` uses, and lacks a file that no job uses."""
    folder = tmp_path / "lfs"
    folder.mkdir()
    (folder / OID).write_bytes(CONTENT)
    (folder / "git-lfs").write_text(GIT_LFS)
    (folder / "git-lfs").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("LFS_SERVER", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "no-config"))
    monkeypatch.chdir(repo.path)
    repo.git("config", "user.name", "A")
    repo.git("config", "user.email", "a@example.org")
    files = {".gitattributes": "*.bin filter=lfs -text\n", TABLE: pointer(OID), "other/unused.bin": pointer("0" * 64)}
    repo.commit(files | {MASTER: small("alpha"), SCRIPT: serving(before=f"export TABLE={TABLE}")})
    return folder


def install_lfs(repo):
    for name, value in {"smudge": "git-lfs smudge", "clean": "cat", "required": "true"}.items():
        repo.git("config", f"filter.lfs.{name}", value)


def provided(repo, source):
    """The table's content, as a job of `alpha` would find it."""
    plan = Plan.model_validate(repo.cli("plan", "alpha", "--format", "json").json, extra="ignore")
    with checked_out(source) as root:
        provide_lfs_files(source, plan, root, Progress())
        return (root / TABLE).read_bytes()


@pytest.mark.parametrize("flags", [(), ("--head-ref", "HEAD~")])
def test_a_pointer_that_cannot_be_fetched_is_named_before_anything_starts(repo, server, tmp_path, flags):
    repo.commit()
    (server / OID).unlink()
    done = repo.cli("run", "alpha", *flags, "--output", tmp_path / "run")
    assert f"{TABLE} is needed by alpha, and is only a Git LFS pointer" in done.err
    assert "git lfs pull" in done.err
    assert not (tmp_path / "run/servers").exists()


@pytest.mark.parametrize(
    ("config", "before"),
    [({}, f"export TABLE={TABLE}"), ({}, "export TABLES=$PWD/data"), ({"model": "data"}, "")],
    ids=["file", "folder", "model"],
)
def test_a_copy_gets_what_its_jobs_use_and_nothing_else(repo, server, config, before):
    master = small("alpha").replace("org/alpha", config.get("model", "org/alpha"))
    commit = repo.commit({MASTER: master, SCRIPT: serving(before=before)})
    install_lfs(repo)
    assert provided(repo, Project.here().at(commit)) == CONTENT
    assert repo.read(TABLE) == pointer(OID)


def test_the_work_tree_gets_it_once_lfs_is_installed(repo, server):
    with pytest.raises(InputError, match="not installed for this repository"):
        provided(repo, Project.here())
    install_lfs(repo)
    assert provided(repo, Project.here()) == CONTENT


def test_the_attributes_at_the_root_hold_for_the_project_folder(repo, server):
    commit = repo.move_into_folder("data")
    install_lfs(repo)
    assert provided(repo, Project.here().at(commit)) == CONTENT
    assert provided(repo, Project.here()) == CONTENT


def test_a_copy_takes_what_is_on_this_machine_without_the_server(repo, server):
    (server / OID).unlink()
    repo.write({f".git/lfs/objects/{OID[:2]}/{OID[2:4]}/{OID}": CONTENT})
    with checked_out(Project.here().at("HEAD")) as root:
        assert (root / TABLE).read_bytes() == CONTENT


def test_the_action_asks_for_lfs_only_where_the_repository_uses_it(repo, server, tmp_path):
    detect, checkout = yaml.safe_load((ROOT / ".github/actions/sweepgate/action.yml").read_text())["runs"]["steps"][:2]
    assert f"steps.{detect['id']}.outputs.wanted" in checkout["with"]["lfs"]

    def output():
        (tmp_path / "output").write_text("")
        env = os.environ | {"GITHUB_OUTPUT": str(tmp_path / "output")}
        subprocess.run(["bash", "-ec", detect["run"]], env=env, check=True)
        return (tmp_path / "output").read_text()

    assert output() == "wanted=true\n"
    repo.commit({".gitattributes": ""})
    assert output() == ""
