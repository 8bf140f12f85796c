"""Small configs with recipes, and stand-ins for the programs that recipes start."""

import json
import os
import shlex

import yaml

from helpers import MASTER, SERVER, config

FOLDER = "benchmarks/single_node/srt-slurm-recipes"
RECIPE = f"{FOLDER}/a.yaml"
CONFIGS = "benchmarks/multi_node/srt-slurm-recipes/configs"
QUICK_CLIENT = "benchmark: {client: [--no-tokenizer, --num-prompts=4, --warmups=0]}\n"


def master(entry="tp: 1, conc-list: [1, 2]", recipe="a.yaml", **fields):
    return config("alpha", f"{entry}, srt-recipe: '{recipe}'", **{"isl": 32, "osl": 8} | fields)


def agentic(entry="tp: 1, conc-list: [2], spec-decoding: mtp", item="", **fields):
    scenarios = yaml.safe_load(f"agentic-coding: [{{{item} search-space: [{{{entry}, srt-recipe: a.yaml}}]}}]")
    return config("alpha", scenarios=scenarios, **fields)


def role(args="", more=""):
    return f"roles:\n  agg:\n    args: {{{args}}}\n    {more}\n"


def dry_run(repo, recipe=None, config=None, *words):
    """The points and then the evals of `alpha`, with these files in the work tree."""
    done = attempt(repo, recipe, config, *words)
    assert done.code == 0, done.err
    return [task for job in done.json["jobs"] for task in job["points"] + job["evals"]]


def attempt(repo, recipe=None, config=None, *words):
    if recipe is not None:
        repo.write({RECIPE: recipe, MASTER: config or master()})
    return repo.cli("run", "alpha", "--dry-run", "--format", "json", *words)


def after(task, flag):
    """The word that follows a flag in a task's command."""
    return task["command"][task["command"].index(flag) + 1]


def install_vllm(folder, monkeypatch):
    """A `vllm` that prints its arguments and a variable, and becomes a scripted server."""
    folder.mkdir()
    (folder / "vllm").write_text(
        '#!/bin/bash\nprintf "word: %s\\n" "$@" "${GREETING-}" "CONC=${CONC-}"\n'
        f'while [[ $1 != --port ]]; do shift; done\nexec {SERVER} --port "$2"\n'
    )
    (folder / "vllm").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def scripted(more=""):
    """A whole recipe for a scripted server."""
    command = json.dumps([*shlex.split(SERVER), "--port", "{port}"])
    return f"engine: {{command: {command}}}\n{QUICK_CLIENT}{more}"
