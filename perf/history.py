"""`compare` and `plan` against 3,000 stored runs of 50 points, and against 30."""

import json
import random
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from perf.measuring import Figure, Words, git, medians
from sweepgate.base.git import Git
from sweepgate.config.project import Project
from sweepgate.config.tree import Tree
from sweepgate.plan.jobs import Plan
from sweepgate.results.folder import RunFolder
from sweepgate.results.history import History
from sweepgate.results.measurements import run_of
from sweepgate.results.records import Provenance, Result
from sweepgate.results.stores import Folder
from sweepgate.selection.planner import make_plan
from sweepgate.selection.selection import Selection

FEW_RUNS = 30
MANY_RUNS = 3000
CONFIGS = 10
CONFIG = """
{key}:
  image: none
  model: org/{key}
  model-prefix: m
  precision: fp8
  framework: vllm
  runner: lab
  script: serve.sh
  seq-len-configs:
  - {{ isl: 1024, osl: 1024, search-space: [{{ tp: 8, conc-start: 4, conc-end: 128 }}] }}
"""
FIRST_RUN = datetime(2020, 1, 1, tzinfo=UTC)
SWEEPGATE = [sys.executable, "-m", "sweepgate"]


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch)
        _set_up(repo)

        for store, prefix in (("a branch", "branch:"), ("a folder", "")):
            commands = [_compare("known", f"{prefix}runs{runs}") for runs in (FEW_RUNS, MANY_RUNS)]
            few, many = medians(*commands, cwd=repo, rounds=5)
            yield Figure(f"compare, on {store}: time with 3,000 runs / with 30", many.seconds / few.seconds, most=2)
            yield Figure(f"compare, on {store}: peak memory with 3,000 runs, MB", many.megabytes, most=200)

        # Only a look at every run can show that a point has no baseline.
        commands = [_compare("with-new-points", f"branch:runs{runs}") for runs in (FEW_RUNS, MANY_RUNS)]
        few, many = medians(*commands, cwd=repo, rounds=5)
        yield Figure("with new points, on a branch: time with 3,000 runs / with 30", many.seconds / few.seconds, 2)
        yield Figure("with new points, on a branch: peak memory, MB", many.megabytes, most=200)

        # Some of these points were never timed, so `plan` too must look at every run.
        seconds = []
        for runs in (FEW_RUNS, MANY_RUNS):
            (repo / "configs/sweepgate.yaml").write_text(f"history: branch:runs{runs}\n")
            [plan] = medians([*SWEEPGATE, "plan", "*"], cwd=repo, rounds=5)
            seconds.append(plan.seconds)
        yield Figure("plan with new points: time with 3,000 runs / with 30", seconds[1] / seconds[0], most=3)


def _compare(head: str, history: str) -> Words:
    return [*SWEEPGATE, "compare", "--head", head, "--history", history, "--format", "json"]


def _set_up(repo: Path) -> None:
    """Two run folders to judge, and two histories, each both as a folder and as a branch."""
    keys = [f"known{number}" for number in range(CONFIGS)] + ["new"]
    (repo / "configs").mkdir()
    (repo / "configs/a-master.yaml").write_text("".join(CONFIG.format(key=key) for key in keys))
    (repo / "serve.sh").write_text("source sweepgate.sh\n")
    git(repo, "init", "-q")
    project = Project(Tree(Git(repo)))
    known, _ = make_plan(project, Selection(patterns=["known*"], max_conc=64))
    everything, _ = make_plan(project, Selection(patterns=["*"]))

    chance = random.Random(0)
    for name, plan in (("known", known), ("with-new-points", everything)):
        folder = RunFolder(repo / name)
        folder.save_plan(plan)
        for result in _results(plan, chance, datetime.now(UTC)):
            folder.save(result)

    stored = History(Folder(repo / "template"))
    stored.add(run_of(known, _results(known, chance, FIRST_RUN), "template"))
    for runs in (FEW_RUNS, MANY_RUNS):
        _multiply(repo / "template", repo / f"runs{runs}", runs, chance)
        _commit_as_branch(repo, f"runs{runs}")
    # As a clone would have them.
    git(repo, "repack", "-adq")


def _results(plan: Plan, chance: random.Random, finished: datetime) -> list[Result]:
    results = []
    for job in plan.jobs:
        for point in job.points:
            speed = chance.gauss(1, 0.002)
            load: dict[str, Any] = {"output_throughput": 100 * speed, "total_token_throughput": 200 * speed}
            for statistic in ("mean", "median", "p99"):
                for latency in ("ttft", "tpot", "e2el"):
                    load[f"{statistic}_{latency}_ms"] = chance.gauss(100, 0.2)
            provenance = Provenance(fingerprint=point.id, node="lab_0", seconds={"start": 300, "measure": 100})
            fields = {"id": point.id, "conc": point.conc, "status": "ok", "curve": job.curve, "load": load}
            results.append(Result.model_validate(fields | {"finished": finished, "provenance": provenance}))
    return results


def _multiply(template: Path, folder: Path, runs: int, chance: random.Random) -> None:
    """Write a run's files again for each hour, with new noise. That is far quicker than storing each run."""
    [run_file] = template.glob("runs/*")
    [details_file] = template.glob("details/*")
    (folder / "runs").mkdir(parents=True)
    (folder / "details").mkdir()
    for hour in range(runs):
        run = json.loads(run_file.read_text())
        time = FIRST_RUN + timedelta(hours=hour)
        name = f"{time:%Y%m%d-%H%M%S}-{hour:012x}"
        run |= {"name": name, "time": time.isoformat()}
        for measurement in run["measurements"]:
            for column in measurement["metrics"]:
                measurement["metrics"][column] *= chance.gauss(1, 0.002)
        (folder / f"runs/{name}.json").write_text(json.dumps(run, indent=1))
        (folder / f"details/{name}.json").write_bytes(details_file.read_bytes())


def _commit_as_branch(repo: Path, name: str) -> None:
    """The branch holds the files of the folder of that name."""
    in_folder = ["--work-tree", name]
    git(repo, "symbolic-ref", "HEAD", f"refs/heads/{name}")
    git(repo, "read-tree", "--empty")
    git(repo, *in_folder, "add", "--all")
    git(repo, *in_folder, "commit", "-qm", "Add runs")
    git(repo, "symbolic-ref", "HEAD", "refs/heads/unborn")
    git(repo, "read-tree", "--empty")
