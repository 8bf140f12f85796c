"""`compare`, `report` and `history`, through the command line."""

import json
import shlex
import subprocess
import sys

import pytest

from helpers import MASTER, ROOT, SCRIPT, serving, small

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
        ((100.1, 101.2, 100.15), [], "equivalent"),
        ((95, 96, 95), ["--margin", "throughput=10"], "equivalent"),
        ((50,), [], "worse"),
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
    shown = repo.cli("compare", "--base", "a0.json", "--head", "b0.json").out
    assert all(f"/tp8/c{conc}" in shown for conc in (1, 4, 8))
    assert "Not compared: 1 point with no baseline." in shown
    names = [[name.rpartition("/")[2] for name in found[kind]] for kind in ("missing", "new", "invalid")]
    assert (names, [point["id"] for point in found["points"]]) == (
        [["c1"], ["c16"], ["c4", "c8"]],
        ["m-fp8-mi355x-vllm/1k1k/tp8/c2"],
    )


def test_one_run_a_side_takes_its_noise_from_unflagged_reruns(repo):
    names = repo.cli("history", "add", *files(repo, "h", *throughputs(100.1, 110, 92, 104))).out.split()
    [change] = verdict(repo, throughputs(100), throughputs(90))["curves"]
    assert (change["noise"], change["verdict"]) == ("reruns", "inconclusive")

    assert repo.cli("history", "flag", names[1], "--reason", "wrong node").code == 0
    [change] = verdict(repo, throughputs(100), throughputs(90))["curves"]
    assert (change["noise"], change["verdict"]) == ("prior", "worse")
    assert repo.git("status", "--porcelain", "--untracked-files=no") == ""


def test_compare_needs_no_repository(tmp_path):
    for name, throughput in [("base.json", 100), ("head.json", 50)]:
        (tmp_path / name).write_text(json.dumps([ROW | {"tput_per_gpu": throughput}]))
    command = [sys.executable, "-m", "sweepgate", "compare", "--base", "base.json", "--head", "head.json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "Verdict: worse" in done.stdout
    assert "fatal" not in done.stderr


def test_a_given_base_with_nothing_to_compare_fails_and_a_new_config_does_not(repo):
    base, head = files(repo, "a", {"tput_per_gpu": 1}, {"tput_per_gpu": 1, "model": "org/other"})
    done = repo.cli("compare", "--base", base, "--head", head)
    assert (done.code, "nothing could be compared" in done.err) == (1, True)
    done = repo.cli("compare", "--head", head)
    assert (done.code, done.out.split(". ")[:2]) == (0, ["Verdict: untested", "There is no baseline to compare with"])


def test_compare_names_its_baseline_and_prints_the_ab_that_settles_it(repo, tmp_path):
    main = repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [1]")})
    repo.run("alpha", "--output", tmp_path / "main")
    name = repo.cli("history", "add", tmp_path / "main").out.strip()
    repo.branch(
        {MASTER: small("alpha", "tp: 1, conc-list: [1]", image="example/server:v2"), SCRIPT: serving("--itl 0.03")}
    )
    repo.run("alpha", "--output", tmp_path / "head")

    done = repo.cli("compare", "--head", tmp_path / "head", "--details")
    assert (done.code, done.out.split()[:2]) == (1, ["Verdict:", "worse."])
    [baseline] = [line.split() for line in done.out.splitlines() if line.startswith(name)]
    assert baseline[1:3] == [main[:12], f"{name[:4]}-{name[4:6]}-{name[6:8]}"]
    assert " ".join(baseline[4:]) == "image: example/server:v1, then example/server:v2"

    _, *words = shlex.split(done.err.splitlines()[-1])
    confirmed = repo.cli(*words, "--repeats", "1", "--format", "json")
    assert (confirmed.code, confirmed.json["verdict"]) == (1, "worse")
    assert confirmed.json["baselines"][0]["commit"] == main


def test_history_names_a_step_and_warns_of_a_bad_file(repo):
    for night, name in enumerate(files(repo, "h", *throughputs(100, 100.2, 99.9, 80, 80.1, 79.8)), 1):
        repo.cli("history", "add", name, "--time", f"2026-01-0{night}", "--history", "stored")
    repo.write({"stored/runs/20260109-000000-0123456789ab.json": "{"})

    done = repo.cli("history", "trends", "org/m-*", "--history", "stored", "--format", "json")
    [step] = done.json
    assert (step["kind"], step["change"], step["is-loss"]) == ("step", pytest.approx(-0.2), True)
    assert (step["start"]["time"][:10], step["end"]["time"][:10]) == ("2026-01-03", "2026-01-04")
    assert (done.code, "20260109-000000-0123456789ab.json: warning" in done.err) == (0, True)
    assert repo.cli("history", "trends", "other", "--history", "stored", "--format", "json").json == []


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("report a0.json --output ./a0.json", "a0.json"),
        ("report a0.json --base a1.json --format markdown --output link", "a1.json"),
        ("report a0.json --output .github/configs/sweepgate.yaml", ".github/configs/sweepgate.yaml"),
        ("report run --output run/plan.json", "run/plan.json"),
        ("report a0.json --history stored --output stored/runs/a.json", "stored/runs/a.json"),
        ("bench --url 127.0.0.1:1 --model m --isl 8 --osl 8 --conc 1 --tokenizer a0.json --output a0.json", "a0.json"),
        ("eval --url 127.0.0.1:1 --data sums --output sums/test.jsonl", "sums/test.jsonl"),
        ("tables untuned tables --log server.log --output server.log", "server.log"),
    ],
)
def test_no_command_overwrites_one_of_its_inputs(repo, command, file):
    files(repo, "a", *throughputs(1, 2))
    (repo.path / "link").symlink_to("a1.json")
    repo.write({"run/plan.json": '{"jobs": []}', "stored/runs/a.json": "{}", "server.log": "text"})
    repo.write({"sums/test.jsonl": '{"question": "?", "answer": "#### 1"}', "tables/a8w8_tuned_gemm.csv": "M,N,K,us\n"})
    repo.write({".github/configs/sweepgate.yaml": "history: stored\n"})
    before = repo.read(file)
    done = repo.cli(*command.split())
    assert (done.code, "one of this command's inputs" in done.err, repo.read(file)) == (2, True, before)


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
