"""The statistics, on known answers and by simulation; and history."""

import json
import math
import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from helpers import MASTER, ROOT, small
from sweepgate.config.settings import Margins
from sweepgate.results.runs import Measurement, Run, Setup
from sweepgate.verdict.judge import judge

ROW = {
    "hw": "mi355x",
    "model": "org/m",
    "framework": "vllm",
    "precision": "fp8",
    "tp": 8,
    "conc": 4,
    "isl": 1024,
    "osl": 1024,
}
SETUP = Setup(model="m", runner="r", gpu="g", engine="e", precision="p", workload="w", layout="l")
REAL = ROOT.parent / "shared/data/real-results/dashboard-api/dsr1-history.json"


def files(repo, name, *runs):
    """Each run is a list of rows, or one row's own fields."""
    written = {
        f"{name}{n}.json": json.dumps(run if isinstance(run, list) else [ROW | run]) for n, run in enumerate(runs)
    }
    repo.write(written)
    return list(written)


def verdict(repo, base, head, *flags):
    done = repo.cli(
        "compare", "--base", *files(repo, "a", *base), "--head", *files(repo, "b", *head), "--format", "json", *flags
    )
    assert done.code == (done.json["verdict"] == "worse")
    return done.json


def throughputs(*values):
    return [{"tput_per_gpu": value} for value in values]


def test_a_real_five_percent_claim_is_inconclusive(repo):
    base, head = (
        [{"median_ttft": ms / 1000} for ms in side] for side in ((1682.9, 1531.1, 1956.5), (1549.4, 1520.3, 1844.0))
    )
    found = verdict(repo, base, head)
    for [change] in (found["curves"], found["points"]):
        assert [round(100 * x, 1) for x in (change["change"], *change["interval"])] == [-4.8, -13.6, 4.8]
        assert (change["verdict"], change["repeats-needed"]) == ("inconclusive", 2)


@pytest.mark.parametrize(
    ("head", "flags", "expected"),
    [
        ((110, 111, 110), [], "better"),
        ((90, 91, 90), [], "worse"),
        ((100, 101.2, 100), [], "equivalent"),
        ((95, 96, 95), ["--margin", "throughput=10"], "equivalent"),
        ((50,), [], "untested"),
    ],
)
def test_verdicts(repo, head, flags, expected):
    assert verdict(repo, throughputs(100, 101, 100.2), throughputs(*head), *flags)["verdict"] == expected


def test_new_missing_invalid_and_ambiguous_points_are_listed_across_old_and_new_rows(repo):
    old = [ROW | {"conc": conc, "tput_per_gpu": 1} for conc in (1, 2, 4, 8)]
    newer = {"infmax_model_prefix": "m", "ep": 1, "dp_attention": "false", "spec_decoding": "none", "pp": 1}
    new = [
        ROW | newer | {"conc": conc, "tput_per_gpu": value} for conc, value in ((2, 1), (4, 0), (8, 1), (8, 2), (16, 1))
    ]
    found = verdict(repo, [old], [new])
    assert "3 points invalid or missing" in repo.cli("compare", "--base", "a0.json", "--head", "b0.json").out
    names = [[name.rpartition("/")[2] for name in found[kind]] for kind in ("missing", "new", "invalid")]
    assert (names, [point["id"] for point in found["points"]]) == (
        [["c1"], ["c16"], ["c4", "c8"]],
        ["m-fp8-mi355x-vllm/1k1k/tp8/c2"],
    )


def simulated(chance, loss):
    def run(log_ratio):
        launches = [log_ratio(curve) for curve in range(8)]
        points = [
            Measurement(curve_id=f"k{curve}", setup=SETUP, conc=conc, metrics={"tput_per_gpu": math.exp(shared())})
            for curve, shared in enumerate(launches)
            for conc in range(5)
        ]
        return Run(name="", time=datetime.now(UTC), measurements=tuple(points))

    def noisy(curve):
        launch = chance.gauss(math.log(1 - loss * (curve < 2)), 0.02)
        return lambda: launch + chance.gauss(0, 0.005)

    return judge([run(noisy) for _ in range(3)], Margins(), base=[run(lambda curve: lambda: 0)] * 3).comparison


def test_false_alarms_are_rare_and_an_eight_percent_loss_is_caught():
    chance = random.Random(0)
    alarms = sum(simulated(chance, 0).verdict == "worse" for _ in range(200))
    caught = [change.verdict == "worse" for _ in range(100) for change in simulated(chance, 0.08).curves[:2]]
    print(f"false alarms {alarms} of 200; caught {sum(caught)} of {len(caught)}")
    assert alarms <= 10
    assert sum(caught) >= 0.8 * len(caught)


def test_one_run_a_side_takes_its_noise_from_unflagged_reruns(repo):
    names = repo.cli("history", "add", *files(repo, "h", *throughputs(100, 100.3, 99.9, 100.1, 300))).out.split()
    assert verdict(repo, throughputs(100), throughputs(90))["verdict"] == "inconclusive"
    assert repo.cli("history", "flag", names[-1], "--reason", "wrong node").code == 0
    assert verdict(repo, throughputs(100), throughputs(90))["verdict"] == "worse"
    assert repo.cli("compare", "--head", "b0.json").code == 1
    assert repo.git("status", "--porcelain", "--untracked-files=no") == ""


@pytest.mark.parametrize("place", ["folder", "local branch", "remote branch"])
def test_concurrent_writers_lose_nothing(repo, tmp_path, place):
    if place == "remote branch":
        repo.git("init", "-q", "--bare", str(tmp_path / "origin"))
        repo.git("remote", "add", "origin", str(tmp_path / "origin"))
    flags = ["--history", "stored"] * (place == "folder")
    command = [sys.executable, "-m", "sweepgate", "history", "add", *flags]
    names = files(repo, "h", *throughputs(*range(1, 9)), *throughputs(1))
    writers = [subprocess.Popen([*command, *names[n::3]], cwd=repo.path, stdout=subprocess.DEVNULL) for n in range(3)]
    assert [writer.wait() for writer in writers] == [0] * 3
    assert len(repo.cli("history", "list", "--format", "json", *flags).json) == 8


def test_a_plan_estimates_gpu_hours_from_history(repo, tmp_path):
    repo.commit({MASTER: small("alpha", "tp: 8, conc-list: [1, 2]")})
    [result] = repo.run("alpha", "--conc", "1", "--output", tmp_path / "run")[1].values()
    repo.cli("history", "add", tmp_path / "run")
    hours = pytest.approx(8 * sum(result["provenance"]["seconds"].values()) / 3600)
    assert repo.cli("plan", "alpha", "--format", "json").json["estimate"] == {"gpu-hours": hours, "points": 1}


@pytest.mark.skipif(not REAL.exists(), reason="InferenceX's published results are not at hand")
def test_real_nights(repo):
    def night(day):
        rows = [r for r in json.loads(REAL.read_text()) if (r["hardware"], r["date"]) == ("mi355x", f"2025-12-{day}")]
        return [r | r["metrics"] | {"hw": "mi355x", "tp": r["decode_tp"], "ep": r["decode_ep"]} for r in rows]

    for day in (13, 14, 15):
        repo.cli("history", "add", *files(repo, "h", night(day)), "--time", f"2025-12-{day}")
    quiet, shifted = (
        [
            point["verdict"]
            for point in verdict(repo, [night(base)], [night(head)])["points"]
            if point["metric"] == "throughput"
        ]
        for base, head in ((14, 15), (13, 12))
    )
    print(quiet, shifted)
    assert quiet
    assert "worse" not in quiet
    assert shifted.count("worse") > len(shifted) / 2
