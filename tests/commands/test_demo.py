"""The script of `make demo`, with a scripted server in place of the model. CI also runs it with the real one."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT, SERVER, Repo

RECIPE = "benchmarks/single_node/srt-slurm-recipes/smollm2.yaml"


def test_the_demo_ends_in_its_verdict_and_report_and_changes_no_file_of_the_checkout(empty_repo, tmp_path):
    shutil.copytree(ROOT / "tools/demo", empty_repo.path / "tools/demo")
    recipe = f"tools/demo/project/{RECIPE}"
    few_requests = empty_repo.read(recipe).replace('--num-prompts, "4"', '--no-tokenizer, --num-prompts, "2"')
    # What an earlier run left is no obstacle.
    empty_repo.commit({recipe: few_requests, ".gitignore": "/runs/\n", "runs/demo/earlier/runs/before/plan.json": ""})
    slower = '[[ "$* " == *"--cb-max-batch-tokens 2 "* ]] && ttft=0.6'
    program = Repo(tmp_path / "bin")
    program.write({"transformers": f'#!/bin/bash\nttft=0.02; {slower}\nexec {SERVER} "$@" --ttft $ttft\n'})
    (program.path / "transformers").chmod(0o755)

    env = os.environ | {"PATH": f"{program.path}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    command = ["tools/demo/run.sh", "runs/demo"]
    done = subprocess.run(command, cwd=empty_repo.path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "-      cb-max-batch-tokens: 512\n+      cb-max-batch-tokens: 2\n" in done.stdout
    verdict, opening = done.stdout.splitlines()[-2:]
    assert verdict.startswith("The verdict is worse, as it should be")
    [report] = empty_repo.path.glob("runs/demo/*/runs/after/report.html")
    assert opening == f"Open {report} in a browser."
    assert empty_repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("verdict", "metric", "change", "cause"),
    [
        ("inconclusive", "ttft", 5, "its verdict is inconclusive"),
        ("worse", "tpot", 5, "should have at least doubled"),
        ("worse", "ttft", 0.5, "should have at least doubled"),
    ],
)
def test_the_demo_fails_without_the_loss_that_it_planted(verdict, metric, change, cause):
    comparison = {"verdict": verdict, "curves": [{"metric": metric, "verdict": verdict, "change": change}]}
    command = [sys.executable, ROOT / "tools/demo/expect.py"]
    done = subprocess.run(command, input=json.dumps(comparison), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr


def test_the_demo_serves_the_model_as_the_example_script_does(empty_repo):
    """So the demo's real run also shows that the script which `init` hands out has flags that work."""

    def flags_of(key):
        lines = empty_repo.cli("run", key, "--dry-run").out.splitlines()
        [command] = [line for line in lines if line.startswith("transformers serve")]
        return {flag.strip() for flag in command.split(" --")}

    assert empty_repo.cli("init").code == 0
    shutil.copytree(ROOT / "tools/demo/project", empty_repo.path, dirs_exist_ok=True)
    empty_repo.commit()
    assert flags_of("smollm2") == flags_of("smollm2-fp32-cpu-transformers")
