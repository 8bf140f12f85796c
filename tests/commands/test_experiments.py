"""`ab` and `bisect`, through real launch scripts."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import MASTER, SCRIPT, config, script, serving
from sweepgate.experiments.search import AccuracyJudge, MetricJudge, NoAnswerError, first_bad

# Long enough for a busy machine's delays to be small beside it.
PACED = config("alpha", "tp: 1, conc-list: [1]", isl=16, osl=6)


def counted(tmp_path, flags=""):
    return serving(flags, f"setup bash -c 'echo ${{PACE:-0}} >>{tmp_path}/launches'")


def test_ab_alternates_finds_a_planted_slowdown_and_resumes(repo, tmp_path):
    repo.commit({MASTER: PACED, SCRIPT: counted(tmp_path, '--itl "$PACE"')})
    words = [
        "ab",
        "alpha",
        "--base-env",
        "PACE=0.20",
        "--head-env",
        "PACE=0.22",
        "--output",
        tmp_path / "ab",
        "--format",
        "json",
    ]
    repo.cli(*words, "--repeats", "1")
    done = repo.cli(*words, "--repeats", "4", "--resume")
    assert (tmp_path / "launches").read_text().split() == ["0.20", "0.22", "0.22", "0.20"] * 2
    [tpot] = [change for change in done.json["curves"] if change["metric"] == "tpot"]
    assert (done.code, tpot["verdict"], tpot["change"]) == (1, "worse", pytest.approx(0.10, abs=0.03))
    assert "another experiment" in repo.cli(*words, "--resume", "--head-image", "other:v1").err
    assert repo.cli("report", tmp_path / "ab", "--format", "markdown").out.startswith("## Verdict: worse")


def test_ab_runs_each_ref_with_its_own_script(repo, tmp_path):
    repo.commit({MASTER: PACED})
    repo.branch({SCRIPT: serving("--itl 0.1")})
    changes = repo.cli("ab", "alpha", "--repeats", "1", "--format", "json").json["curves"]
    assert next(change["change"] for change in changes if change["metric"] == "tpot") > 1


def test_bisect_finds_a_garbage_commit_among_32_in_7_launches_and_resumes(repo, tmp_path):
    good = repo.commit({MASTER: PACED, SCRIPT: counted(tmp_path)})
    commits = [repo.commit({SCRIPT: counted(tmp_path, "--fault garbage" * (n >= 19))}) for n in range(32)]
    words = ["bisect", "alpha", "--good", good, "--output", tmp_path / "bisect", "--format", "json"]
    for more in ([], ["--resume"]):
        assert repo.cli(*words, *more).json["first-bad"] == commits[19]
        assert len((tmp_path / "launches").read_text().split()) <= 7


def test_bisect_by_a_metric_skips_a_value_that_does_not_start(repo):
    pace = "pace=0.02; if ((BUILD > 3)); then pace=0.1; fi; guard 'broken build' test $BUILD != 2"
    repo.commit({MASTER: PACED, SCRIPT: serving("--itl $pace", pace)})
    found = repo.cli(
        "bisect", "alpha", "--by", "tpot", "--env", "BUILD", "--values", *range(6), "--format", "json"
    ).json
    assert (found["first-bad"], list(found["skipped"])) == ("4", ["2"])


def test_a_side_that_was_not_probed_is_never_good(repo):
    repo.commit({MASTER: PACED, SCRIPT: serving('--itl "$PACE" --fault garbage', "client --no-probe")})
    sides = ["--base-env", "PACE=0.04", "--head-env", "PACE=0.002"]
    comparison = repo.cli("ab", "alpha", *sides, "--repeats", "1", "--format", "json").json
    assert comparison["curves"][0]["verdict"] == "better"
    assert comparison["verdict"] not in ("better", "equivalent")
    assert "neither probed nor evaluated" in str(comparison["notes"])

    done = repo.cli("bisect", "alpha", "--env", "PACE", "--values", "0.001", "0.002")
    assert (done.code, "its output was not probed" in done.err) == (1, True)


def test_bisect_by_speed_does_not_call_an_unprobed_candidate_good(repo):
    repo.commit({MASTER: PACED, SCRIPT: serving('--itl "$PACE"', "client --no-probe")})
    done = repo.cli("bisect", "alpha", "--by", "tpot", "--env", "PACE", "--values", "0.01", "0.06", "--repeats", "2")
    assert "0.01 is fast but not known to be good" in done.err


def test_bisect_verifies_its_ends(repo):
    repo.commit({MASTER: PACED})
    assert "the bad end is not bad" in repo.cli("bisect", "alpha", "--images", "a:1", "a:2").err
    repo.write({SCRIPT: script("client --no-tokenizer\nserve false")})
    assert "the good end does not run" in repo.cli("bisect", "alpha", "--images", "a:1", "a:2").err


@given(st.integers(2, 60).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, n - 1), st.sets(st.integers(1, n)))))
def test_the_suspects_hold_the_culprit_and_otherwise_only_skipped_ones(case):
    count, culprit, skipped = case
    good, bad = first_bad(count, lambda index: None if index in skipped else index >= culprit)
    assert good < culprit <= bad
    assert set(range(good + 1, bad)) <= skipped


def test_noisy_readings_are_repeated_until_they_are_sure():
    right = 0
    for seed in range(200):
        chance = random.Random(seed)
        judge = MetricJudge(lambda index, _, chance=chance: chance.gauss(-0.1 * (index >= 11), 0.02), 5, 0.02)
        judge.verify_ends(32)
        right += first_bad(33, judge.is_bad).first_bad == 11
    assert right >= 190
    with pytest.raises(NoAnswerError):
        MetricJudge(lambda index, repeat: 0.001 * repeat, 5, 0.02).verify_ends(32)
    assert AccuracyJudge(lambda index, repeat: [-0.5, 0.5, 0.2, 0.3][repeat], 5).is_bad(1) is False
