"""Real repositories, built in a line or two."""

import contextlib
import io
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import yaml

from sweepgate.cli.main import main

ROOT = Path(__file__).parents[1]
SERVER = f"{sys.executable} -S {ROOT}/tests/scripted_server.py"
MASTER, RUNNERS, SETTINGS = (f".github/configs/{name}.yaml" for name in ("amd-master", "runners", "sweepgate"))
CHANGELOG = "perf-changelog.yaml"
SCRIPT = "benchmarks/single_node/m_fp8_lab_vllm.sh"
FOLDER = "inferencex-e2e"


def config(key="alpha", *space, isl=8192, osl=1024, **fields):
    """A config as YAML. `space` holds the insides of search-space entries."""
    body = {"image": "example/server:v1", "model": f"org/{key}", "model-prefix": "m", "precision": "fp8"}
    body |= {"framework": "vllm", "runner": "lab"} | {name.replace("_", "-"): value for name, value in fields.items()}
    text = yaml.safe_dump({key: body}, sort_keys=False)
    if "scenarios" in fields:
        return text
    entries = "".join(f"      - {{ {entry} }}\n" for entry in space or ["tp: 8, conc-start: 4, conc-end: 16"])
    workload = f"    - isl: {isl}\n      osl: {osl}\n      search-space:\n{entries}"
    return f"{text}  scenarios:\n    fixed-seq-len:\n{workload}"


def inside(files):
    """Files of the older layout, under their names after the move into the project folder."""
    return {f"{FOLDER}/{name.removeprefix('.github/')}": content for name, content in files.items()}


def small(key="alpha", *space, **fields):
    return config(key, *space or ["tp: 1, conc-list: [1, 2]"], isl=32, osl=8, **fields)


def workers(prefill="", decode=""):
    return f"prefill: {{ num-worker: 1, tp: 8, {prefill} }}, decode: {{ num-worker: 1, tp: 8, {decode} }}"


def entry(*keys, text="Update the image", link="https://github.com/o/r/pull/7", **fields):
    body = {"config-keys": list(keys), "description": [text], "pr-link": link}
    return yaml.safe_dump([body | {k.replace("_", "-"): v for k, v in fields.items()}], sort_keys=False, width=999)


def script(body):
    return f'#!/usr/bin/env bash\nsource "${{BASH_SOURCE%/*}}/../sweepgate.sh"\n{body}\n'


def serving(flags="", before=""):
    client = "client --no-tokenizer --num-prompts $((2 * CONC)) --warmups 0"
    return script(f'{before}\n{client}\nserve {SERVER} --port "$PORT" {flags}')


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def cli(*words, cwd=None):
    """In this process, which is several times quicker than starting one."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.chdir(cwd or "."), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(word) for word in words])
    return Done(code, out.getvalue(), err.getvalue())


class Repo:
    def __init__(self, path):
        self.path = path

    def git(self, *words, check=True):
        done = subprocess.run(["git", *words], cwd=self.path, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def read(self, name):
        return (self.path / name).read_text()

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def branch(self, files=None, add="", name="pr"):
        """Commit files, and entries added to the changelog, on a new branch."""
        self.git("checkout", "-qB", name)
        return self.commit({CHANGELOG: self.read(CHANGELOG) + add} | (files or {}))

    def move_into_folder(self, *more):
        """Move the configs, the scripts and the changelog as InferenceX did, and commit that."""
        (self.path / FOLDER).mkdir()
        self.git("mv", ".github/configs", "benchmarks", CHANGELOG, *more, FOLDER)
        return self.commit(message="Move")

    def cli(self, *words):
        return cli(*words, cwd=self.path)

    def spawn(self, *words, **options):
        command = [sys.executable, "-m", "sweepgate", *map(str, words)]
        return subprocess.Popen(
            command, cwd=self.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )

    def script(self, name, *words):
        done = subprocess.run(
            [sys.executable, ROOT / "utils" / name, *words], cwd=self.path, capture_output=True, text=True
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)

    def changelog_matrix(self, *words):
        return self.script("process_changelog.py", "--base-ref", "main", "--head-ref", "HEAD", *words)

    def generate(self, *words):
        return self.script("matrix_logic/generate_sweep_configs.py", *words)

    def planned(self, *words):
        plan = self.cli("plan", "--format", "json", *words).json
        return [task["id"] for job in plan["jobs"] for task in job["points"] + job["evals"]]

    def run(self, *words):
        """Exit code and results by id."""
        done = self.cli("run", "--format", "json", *words)
        return done.code, {result["id"]: result for result in done.json["results"]}

    def strays(self):
        """Processes whose working folder is in this repository."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.pid != os.getpid() and Path(process.cwd()).is_relative_to(self.path):
                    found.append(process)
        return found


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def require(present, what):
    """Skip without a tool, except where CI has promised to provide it."""
    if not present:
        (pytest.fail if os.environ.get("SWEEPGATE_REQUIRE_TOOLS") else pytest.skip)(f"{what} is not available")


def with_trigger(repo):
    """The sweep's workflow, with its schedule uncommented."""
    file = ".github/workflows/sweep.yml"
    return {file: repo.read(file).replace("# schedule:\n  #   - cron", "schedule:\n    - cron")}
