"""The configs, scripts and patch that this repository ships."""

import os
import re
import subprocess
import sys

import pytest
import yaml

from helpers import ROOT, Repo, cli
from sweepgate.base.git import Git
from sweepgate.check.subject import Subject
from sweepgate.config.project import Project
from sweepgate.config.tree import Tree
from sweepgate.launch.steps import Resolver

BROKEN = """import torch
raise SystemExit("importing aiter is too costly")

def mhc_other(residual):
    post_mix = torch.empty(1, dtype=fp32)

def mhc_pre(residual, fn):
    rows = residual.size(0)  # größe
    out_pad = torch.empty(
        rows, 32, dtype=fp32
    )
    sqrsum = torch.empty(rows, dtype=fp32)
    post_mix = torch.empty(rows, 1, dtype=fp32)
    comb_mix = torch.empty(rows, 2, dtype=fp32,)
    layer_input = torch.empty(rows, 3, dtype=bf16)
    return post_mix, comb_mix, layer_input
"""

# The first SGLang release that has a flag or a variable, or a lower bound for it.
SGLANG_SINCE = {
    "--cuda-graph-max-bs-decode": (0, 5, 14),
    "SGLANG_OPT_USE_AITER_BATCHED_GEMM": (0, 5, 19),
}
# A release that refuses, deprecates or ignores a flag. `--dp` was never more than an abbreviation.
SGLANG_WRONG_FROM = {
    "--dp": (0, 0, 0),
    "--num-continuous-decode-steps": (0, 5, 12),
    "--cuda-graph-max-bs": (0, 5, 14),
    "--enable-dp-attention": (1, 0, 0),
}


def dry(*words):
    return cli("run", "--dry-run", "--format", "json", *words, cwd=ROOT).json


def test_every_shipped_point_resolves_to_a_command():
    assert all(point["command"] for job in dry("*")["jobs"] for point in job["points"])


@pytest.mark.parametrize("key", ["dsr1-fp8-mi355x-sglang", "dsv4-fp4-mi355x-sglang", "dsv4-fp4-mi355x-sglang-mtp-128k"])
def test_sglang_settings_fit_the_version_of_the_image(key):
    configs = yaml.safe_load((ROOT / ".github/configs/amd-master.yaml").read_text())
    tag = re.search(r":v(\d+)\.(\d+)\.(\d+)", configs[key]["image"])
    version = tuple(map(int, tag.groups()))
    used = set()
    for job in dry(key, "--trim-conc")["jobs"]:
        for point in job["points"]:
            used.update(point["command"], point["env"])
    too_new = {name for name, since in SGLANG_SINCE.items() if version < since}
    too_old = {name for name, since in SGLANG_WRONG_FROM.items() if version >= since}
    assert "--model-path" in used
    assert used & (too_new | too_old) == set(), "see docs/shipped-scripts.md"


def test_recipes_with_drafts_send_templated_prompts_and_the_others_plain_ones_as_in_inferencex():
    project = Project(Tree(Git.around(ROOT)))
    resolver = Resolver(ROOT, project.runners)
    ways = set()
    for job in Subject(project, ROOT).jobs:
        load = resolver.step(job, job.points[0]).client.load
        if not job.curve.workload.has_sequence_lengths:
            continue
        assert (load.endpoint, load.no_tokenizer, load.tokenizer) == ("completions", False, job.curve.model)
        if load.dsv4 or load.use_chat_template or job.curve.spec_decoding != "none":
            ways.add((job.config_key, load.use_chat_template, load.dsv4))
    assert ways == {("dsr1-fp8-mi355x-atom-mtp", True, False), ("dsv4-fp4-mi355x-sglang-mtp-128k", False, True)}


def test_qwen_needs_four_starts_for_twenty_points():
    plan = dry("qwen3.5-fp4-mi355x-atom")
    assert (plan["server-starts"], sum(len(job["points"]) for job in plan["jobs"])) == (4, 20)


def test_dsv4_has_two_rows_and_no_eval():
    command = [
        "test-config",
        "--config-files",
        ".github/configs/amd-master.yaml",
        "--config-keys",
        "dsv4-fp4-mi355x-atom",
    ]
    assert [row["isl"] for row in Repo(ROOT).generate(*command, "--no-evals").json] == [1024, 8192]
    done = Repo(ROOT).generate(*command, "--evals-only")
    assert done.json == []
    assert "16 or more" in done.err


@pytest.mark.parametrize("name", ["CONC", "EP_SIZE"])
def test_dsv4_guards_are_fatal(name):
    env = os.environ | {"CONC": "1", name: "2"}
    done = subprocess.run(
        ["bash", ROOT / "benchmarks/single_node/dsv4_fp4_mi355x_atom.sh"], env=env, capture_output=True
    )
    assert done.returncode == 1
    assert f"{name} must be 1".encode() in done.stderr


def patch(tmp_path, source):
    module = tmp_path / "aiter/ops/mhc.py"
    Repo(tmp_path).write({"aiter/__init__.py": "raise SystemExit('imported')", "aiter/ops/mhc.py": source})
    command = [sys.executable, ROOT / "benchmarks/patches/aiter_mhc_pre_device.py"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    return done, module.read_text()


def test_the_patch_changes_only_mhc_pre_and_only_once(tmp_path):
    done, patched = patch(tmp_path, BROKEN)
    assert done.returncode == 0
    assert patched.partition("def mhc_pre")[2].count(", device=device") == 5
    assert patched.replace(", device=device", "") == BROKEN.replace(
        "    out_pad", "    device = residual.device\n    out_pad"
    )
    again, unchanged = patch(tmp_path, patched)
    assert (again.returncode, unchanged) == (0, patched)
    assert "already has the fix" in again.stdout


@pytest.mark.parametrize(
    "change",
    [("def mhc_pre", "def renamed"), ("sqrsum = torch.empty", "sqrsum = torch.zeros"), ("bf16", "bf16, device='cpu'")],
)
def test_the_patch_refuses_source_it_does_not_know(tmp_path, change):
    done, after = patch(tmp_path, BROKEN.replace(*change))
    assert (done.returncode, after) == (1, BROKEN.replace(*change))
    assert "changed nothing" in done.stderr
