"""Deadlines, retries, resuming, and being killed."""

import contextlib
import os
import subprocess

import pytest

from helpers import MASTER, SCRIPT, SETTINGS, eventually, script, serving, small
from killing import kill_and_resume
from sweepgate.base.ports import reserved_port

THREE = small("alpha", "tp: 1, conc-list: [1, 2, 4]")


def statuses(results):
    return [result["status"] for result in results.values()]


def test_out_of_memory_skips_the_higher_concurrencies(repo):
    repo.write({MASTER: THREE, SCRIPT: serving("--ttft 0.1 --fault oom --from-conc 2")})
    for split in ("curves", "points"):
        code, results = repo.run("alpha", "--split", split)
        _, failed, skipped = results.values()
        assert (code, statuses(results)) == (1, ["ok", "failed", "skipped"])
        assert "HIP out of memory" in failed["failure"]["diagnosis"]["quote"]
        assert skipped["failure"]["message"] == "concurrency 2 ran out of memory; the highest that worked is 1"


def test_an_occupied_gpu_is_reported_and_takes_the_blame(repo, monkeypatch):
    repo.write({"bin/amd-smi": "#!/bin/sh\necho gpu,socket_power,total_vram,used_vram; echo 0,90,9000,8000\n"})
    (repo.path / "bin/amd-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{repo.path}/bin:{os.environ['PATH']}")
    repo.write({MASTER: small("alpha", "tp: 1, conc-list: [1]"), SCRIPT: serving("--fault oom")})
    err = repo.cli("run", "alpha").err
    assert err.index("warning: GPU 0 already had 8,000 of 9,000 MiB") < err.index("gpu-occupied")


@pytest.mark.parametrize(("fault", "code"), [("hang", 1), ("quiet", 0)])
def test_a_hung_server_is_stopped_and_a_quiet_one_is_not(repo, fault, code):
    repo.write({MASTER: small("alpha", "tp: 1, conc-list: [2]"), SETTINGS: "deadlines: {silence: 1.5}"})
    repo.write({SCRIPT: serving(f"--fault {fault}")})
    done = repo.cli("run", "alpha")
    assert (done.code, "the server hung" in done.err, repo.strays()) == (code, bool(code), [])


@pytest.mark.parametrize(
    ("line", "starts"),
    [("invalid choice", 1), ("who knows", 1), ("Memory access fault by GPU node-2", 2), ("Stale file handle", 3)],
)
def test_only_what_a_retry_can_help_is_retried(repo, line, starts):
    repo.write({MASTER: small(), SETTINGS: "retries: {pause: 0.01}"})
    repo.write({SCRIPT: script(f"client --no-tokenizer\nserve bash -c 'echo >>starts; echo {line}; exit 1'")})
    assert (statuses(repo.run("alpha")[1]), repo.read("starts")) == (["failed"] * 2, "\n" * starts)


def test_after_a_failure_the_server_is_restarted(repo):
    die_the_first_time = "first() { [[ -e ran ]] || fault=die; touch ran; }; setup first"
    repo.write({MASTER: small(), SCRIPT: serving('--fault "${fault:-}"', die_the_first_time)})
    assert statuses(repo.run("alpha")[1]) == ["failed", "ok"]


def test_resume_keeps_only_points_whose_fingerprint_holds(repo, tmp_path):
    repo.write({MASTER: small(), SCRIPT: serving(before="runtime_patch p.py"), "benchmarks/patches/p.py": ""})
    run = ["alpha", "--output", tmp_path / "run", "--resume"]
    [first] = repo.run(*run, "--conc", "1")[1].values()
    assert repo.run(*run)[1][first["id"]] == first
    repo.write({"benchmarks/patches/p.py": "pass"})
    assert repo.run(*run)[1][first["id"]]["finished"] > first["finished"]


def test_two_runs_share_no_port_and_no_folder(repo, tmp_path):
    with contextlib.ExitStack() as stack:
        assert len({stack.enter_context(reserved_port()) for _ in range(300)}) == 300
    repo.write({MASTER: small(), SCRIPT: serving(f"--fault hang --record {tmp_path}/seen")})
    with repo.spawn("run", "alpha", "--output", tmp_path / "run") as first:
        eventually((tmp_path / "seen").exists)
        refusal = repo.cli("run", "alpha", "--output", tmp_path / "run", "--resume")
        first.terminate()
    assert "another run is using" in refusal.err


def test_a_full_disk_loses_no_finished_point(repo, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        fill_once = f"[[ -e {tmp_path}/freed ]] || cat /dev/zero >{disk}/big; true"
        fill = f"if ((CONC == 2)); then setup bash -c '{fill_once}'; fi"
        repo.write({MASTER: THREE, SCRIPT: serving(before=fill)})
        assert "the disk is full" in repo.cli("run", "alpha", "--output", disk / "run").err
        (disk / "big").replace(disk / "freed")
        (disk / "freed").write_text("")
        (tmp_path / "freed").touch()
        done = repo.cli("run", "--resume", "--output", disk / "run")
        assert (done.code, "keeping 2 of 3" in done.err) == (0, True)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


# The 32 seeds from 0 run in external/test_killing.py.
@pytest.mark.parametrize("seed", [40, 43])  # the server and sweepgate itself, after the first result
def test_killing_anything_at_any_moment_loses_and_repeats_nothing(repo, tmp_path, seed):
    kill_and_resume(repo, tmp_path / "run", seed)
