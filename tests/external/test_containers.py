"""Docker on a real daemon.

GPU devices and pyxis cannot run here, so unit/test_backends.py checks them as command lines.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from helpers import MASTER, ROOT, RUNNERS, SCRIPT, SERVER, eventually, serving, small
from look_alikes import Fork, unchanged
from recipe_rig import CONFIGS, RECIPE, master, scripted
from sweepgate.base.owner import this_process

# Runs a command in a network of its own, which has only loopback.
ISOLATED = ["unshare", "-n", "bash", "-c", 'ip link set lo up && exec "$@"', "-"]
USER = 54321
# Runs a command as a user who can write only its own files. It may read any, as Python may be in root's home.
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups"]
AS_USER += ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]


@pytest.fixture
def dockerd(monkeypatch):
    """Yields the words that run a command in the daemon's network, which has only loopback."""
    if not shutil.which("dockerd") or os.geteuid():
        pytest.skip("a Docker daemon needs dockerd and root")
    with tempfile.TemporaryDirectory(prefix="docker-", dir="/tmp", ignore_cleanup_errors=True) as home:
        Path(home, "daemon.json").write_text("{}")
        monkeypatch.setenv("DOCKER_HOST", f"unix://{home}/socket")
        words = f"dockerd --config-file {home}/daemon.json -H unix://{home}/socket"
        words += f" --data-root {home}/data --pidfile {home}/pid"
        words += f" --exec-root {home}/exec --bridge none --iptables=false --ip-forward=false --ip-masq=false"
        with subprocess.Popen([*ISOLATED, *words.split()], stderr=subprocess.DEVNULL) as daemon:
            try:
                deadline = time.monotonic() + 30
                while subprocess.run(["docker", "info"], capture_output=True).returncode:
                    if daemon.poll() is not None or time.monotonic() > deadline:
                        pytest.skip("the Docker daemon does not start here")
                    time.sleep(0.2)
                yield ["nsenter", "--target", str(daemon.pid), "--net"]
            finally:
                daemon.terminate()
        subprocess.run(["umount", f"{home}/exec/netns/default"], capture_output=True)


@pytest.fixture
def site(dockerd, tmp_path):
    """The `launch` of a label whose image is empty, and borrows this machine's programs."""
    (tmp_path / "image/tmp").mkdir(parents=True)
    (tmp_path / "image/in-the-image").touch()
    (tmp_path / "models").mkdir()
    archive = shutil.make_archive(tmp_path / "image", "tar", tmp_path / "image")
    subprocess.run(["docker", "import", archive, "example/server:v1"], check=True, capture_output=True)
    folders = {"/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", str(ROOT), sys.base_prefix, sys.prefix}
    return {
        "backend": "docker",
        "model-cache": str(tmp_path / "models"),
        "mounts": [f"{f}:{f}:ro" for f in folders if Path(f).exists()],
    }


def start_in(dockerd, repo, site, *, as_user=False):
    repo.write({RUNNERS: json.dumps({"labels": {"lab": []}, "launch": {"lab": site}})})
    command = [sys.executable, "-m", "sweepgate", "run", "alpha", "--format", "json"]
    if as_user:
        socket = os.environ["DOCKER_HOST"].removeprefix("unix://")
        subprocess.run(["chown", "-R", f"{USER}:{USER}", repo.path.parent, socket], check=True)
        command = [*AS_USER, "env", f"HOME={repo.path.parent}", *command]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*dockerd, *command], cwd=repo.path, text=True, **pipes)


def run_in(dockerd, repo, site, *, as_user=False):
    with start_in(dockerd, repo, site, as_user=as_user) as run:
        out, err = run.communicate()
    assert run.returncode == 0, err
    return json.loads(out)["results"]


def containers(template="{{.Names}}"):
    listed = subprocess.run(["docker", "ps", "--all", "--format", template], capture_output=True, text=True, check=True)
    return sorted(listed.stdout.split())


def not_the_users(folder):
    return [path for path in folder.rglob("*") if path.lstat().st_uid != USER]


def test_an_unchanged_script_is_hosted_in_its_container_and_leaves_nothing_of_roots(
    repo, dockerd, site, monkeypatch, tmp_path
):
    before = "[[ -e /in-the-image && $PWD == /workspace ]] || exit 1\n"
    before += "mkdir -p /workspace/results\necho 1 > /workspace/results/engine.yml\nchmod 500 /workspace/results"
    Fork(repo, monkeypatch).write(unchanged(before, f'{SERVER} --port "$PORT"'))
    first, second = (result["provenance"] for result in run_in(dockerd, repo, site, as_user=True))
    assert (first["driver"], first["server"]) == ("hosted", second["server"])
    assert (containers(), not_the_users(tmp_path), list(repo.path.glob("runs/*/servers/*/workspace"))) == ([], [], [])
    assert list(repo.path.glob("runs/*/servers/*/files/results/engine.yml"))


def test_a_script_runs_in_a_local_image_and_only_containers_of_ours_with_no_owner_are_removed(
    repo, dockerd, site, tmp_path
):
    alive = this_process()
    gone = replace(alive, started=alive.started - 1)
    others = {
        f"sweepgate-{'a' * 16}": alive,
        f"sweepgate-{'b' * 16}": replace(gone, host="elsewhere"),
        "made-from-a-commit-of-ours": gone,
    }
    for name, owner in (others | {f"sweepgate-{'c' * 16}": gone}).items():
        create = ["docker", "create", "--name", name, "--label", f"sweepgate.owner={owner}", "example/server:v1", "x"]
        subprocess.run(create, check=True, capture_output=True)

    inside = "setup test -e /in-the-image -a $PWD = /workspace; setup touch $HF_HUB_CACHE/weights"
    repo.write({MASTER: small(), SCRIPT: serving(before=inside)})
    provenance = run_in(dockerd, repo, site)[0]["provenance"]
    assert (provenance["image"], provenance["image-id"][:7]) == ("example/server:v1", "sha256:")
    assert "could not be pulled" in provenance["notes"][0]
    assert (tmp_path / "models/weights").exists()
    assert containers() == sorted(others)


def test_a_run_that_is_killed_with_its_keepers_leaves_no_container_and_nothing_of_roots(
    repo, dockerd, site, tmp_path, monkeypatch
):
    """As GitHub's runner ends a cancelled job."""
    monkeypatch.setenv("RUNNER_NAME", "lab_0")
    site["model-cache"] = str(tmp_path / "not/yet/made")
    inside = "setup mkdir -p results/deep unpacked $HF_HUB_CACHE/model; setup chown 501 unpacked; setup touch ready"
    repo.write({MASTER: small(), SCRIPT: serving("--start-delay 600", inside)})
    with start_in(dockerd, repo, site, as_user=True) as run:
        try:
            eventually(lambda: (repo.path / "ready").exists() or run.poll() is not None, 90)
            assert run.poll() is None, run.stderr.read()
            assert set(containers('{{.Label "sweepgate.runner"}}')) == {"lab_0"}
            assert repo.path / "results/deep" in not_the_users(tmp_path)
        finally:
            kill_with_descendants(run.pid)
    eventually(lambda: not containers())
    assert not_the_users(tmp_path) == []


def kill_with_descendants(pid):
    """All are stopped first, so that none can clean up after another."""
    with suppress(psutil.NoSuchProcess):
        processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        for act in (psutil.Process.suspend, psutil.Process.kill):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    act(process)


def test_a_side_process_runs_in_the_servers_container_and_its_death_is_named(repo, dockerd, site, tmp_path):
    before = f"""keep() {{ ls /in-the-image; seq 20000; {SERVER} --port $((PORT + 1)); }}
    side store keep
    setup seq 20000 >&2
    wait_for $((PORT + 1))"""
    repo.write({MASTER: small("alpha", "tp: 1, conc-list: [1]"), SCRIPT: serving(before=before)})
    run_in(dockerd, repo, site)
    [log] = repo.path.glob("runs/*/servers/*/store.log")
    numbers = "".join(f"{number}\n" for number in range(1, 20001))
    assert f"/in-the-image\n{numbers}" in log.read_text()
    assert numbers in log.with_name("server.log").read_text()

    repo.write({SCRIPT: serving("--start-delay 60", "side store true")})
    with pytest.raises(AssertionError, match="the side process `store` exited with code 0"):
        run_in(dockerd, repo, site)
    assert not subprocess.run(["docker", "ps", "--all", "--quiet"], capture_output=True, check=True).stdout


def test_the_doctor_starts_a_container_as_a_user_and_names_what_keeps_one_from_starting(repo, dockerd, site, tmp_path):
    labels = {"lab": site | {"gpu-vendor": "none"}, "h200": site}
    repo.write({RUNNERS: json.dumps({"launch": labels}), MASTER: small() + small("beta", runner="h200")})
    socket = os.environ["DOCKER_HOST"].removeprefix("unix://")
    subprocess.run(["chown", "-R", f"{USER}:{USER}", tmp_path, socket], check=True)
    command = [*dockerd, *AS_USER, "env", f"HOME={tmp_path}", "HF_TOKEN=hf_0123456789abcdef", "HF_ENDPOINT="]
    command += [sys.executable, "-m", "sweepgate", "doctor", "lab", "h200", "--format", "json"]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert done.stdout, done.stderr

    checks = json.loads(done.stdout)["checks"]
    passed = [check["message"] for check in checks if (check["label"], check["status"]) == ("lab", "ok")]
    assert {"a script of the checkout ran in a container", "the container can write to it"} <= set(passed)
    # This daemon has no GPUs to give.
    [failure] = [check for check in checks if check["status"] == "failed"]
    assert (done.returncode, failure["label"], failure["name"]) == (1, "h200", "script")
    assert "gpu" in failure["message"].lower()
    assert (containers(), not_the_users(tmp_path), list((tmp_path / "models").iterdir())) == ([], [], [])


def test_a_recipe_runs_in_its_container_with_srt_slurms_folders(repo, dockerd, site, tmp_path):
    setup = "set -e; [[ -e /in-the-image && -e /configs/s.sh && -e /infmax-workspace/perf-changelog.yaml ]]\n"
    setup += "mkdir -p /logs/cache/deep; echo kept > /logs/mine.log\n"
    repo.write({MASTER: master(), RECIPE: scripted("setup_script: s.sh"), f"{CONFIGS}/s.sh": setup})
    first, second = (result["provenance"] for result in run_in(dockerd, repo, site, as_user=True))
    assert (first["driver"], first["image"], first["server"]) == ("recipe", "example/server:v1", second["server"])
    assert (containers(), not_the_users(tmp_path), list(repo.path.glob("runs/*/servers/*/workspace"))) == ([], [], [])
    assert list(repo.path.glob("runs/*/servers/*/files/mine.log"))
