"""What a run writes about power, and what it must not write."""

import json
import os

import pytest

from helpers import MASTER, SCRIPT, serving, small


def test_a_run_samples_only_the_gpus_that_its_server_filled(repo, tmp_path, monkeypatch):
    tool = f"echo gpu,socket_power,total_vram,used_vram; echo 0,90,9000,10; echo 1,500,9000,$(cat {tmp_path}/used)"
    repo.write({"bin/amd-smi": f"#!/bin/sh\n{tool}\n", "../used": "10", MASTER: small()})
    repo.write({SCRIPT: serving(before=f"setup bash -c 'echo 8000 >{tmp_path}/used'")})
    (repo.path / "bin/amd-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{repo.path}/bin:{os.environ['PATH']}")
    assert "J/output tok" in repo.cli("run", "alpha", "--output", tmp_path / "run").out
    row = json.loads((tmp_path / "run/agg_bmk.json").read_text())[0]
    assert (row["power_valid"], row["avg_power_w"]) == (1, 500)
    assert row["joules_per_output_token"] == pytest.approx(500 / row["output_tput_per_gpu"], rel=1e-3)


def test_secrets_reach_the_server_and_no_file(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_very!secret")
    repo.write({MASTER: small(), SCRIPT: serving('--key "$HF_TOKEN"', "export COPY=$HF_TOKEN; setup printenv COPY")})
    assert repo.run("alpha", "--output", tmp_path / "run")[0] == 0
    written = "".join(path.read_text() for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert "secret" not in written.replace(tmp_path.name, "")
    assert "\n$HF_TOKEN\n" in written
