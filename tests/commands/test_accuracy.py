"""The probe and the gate. Evals go through real lm-eval, against scripted answers."""

import json
from decimal import Decimal

import pytest

from helpers import MASTER, SCRIPT, SETTINGS, cli, json_lines, serving, small
from sweepgate.base.git import Git
from sweepgate.config.project import Project
from sweepgate.config.tree import Tree
from sweepgate.results.scores import Score

SUMS = "".join(json.dumps({"question": f"What is {n} plus 1?", "answer": f"#### {n + 1}"}) + "\n" for n in range(1, 11))


@pytest.fixture
def evaluate(server, tmp_path):
    def run(server_flags, flags=""):
        (tmp_path / "sums.jsonl").write_text(SUMS)
        words = ["--url", server(server_flags), "--data", tmp_path / "sums.jsonl", "--format", "json", *flags.split()]
        done = cli("eval", *words)
        assert done.code == (not done.json["passed"])
        return done.json

    return run


def score(correct, answered=400, asked=400):
    gate = {"threshold": Decimal("0.92"), "tolerance": Decimal("0.08")}
    return Score(task="gsm8k", asked=asked, answered=answered, correct_by_filter={"s": correct}, filter="s", **gate)


def test_the_gate_is_exact_and_needs_every_question():
    assert score(336).fault() is None
    assert "below the floor of 0.84" in score(335).fault()
    assert "only 2 of 400" in score(2, answered=2).fault()
    assert "1 requests failed" in score(400).model_copy(update={"failed_requests": 1}).fault()
    assert score(0, 8, 8).interval == pytest.approx((0, 0.3244), abs=1e-4)


def test_failed_requests_are_kept_apart_from_wrong_answers(evaluate):
    found = evaluate("--fault eval-503 --every 5 --wrong-from 9", "--threshold 0")
    assert (found["asked"], found["answered"], found["correct"]) == (10, 8, 7)
    assert (found["failed-requests"], found["invalid"], found["passed"]) == (2, 0, False)


def test_null_content_is_an_unanswered_question_and_a_short_file_fails(evaluate):
    found = evaluate("--fault null-content --every 5", "--questions 400")
    assert (found["correct"], found["invalid-rate"], found["truncated-rate"], found["passed"]) == (8, 0.2, 0.2, False)


def test_a_model_without_a_template_is_evaluated_through_completions(evaluate, tmp_path):
    found = evaluate(
        f"--fault no-template --wrong-from 10 --record {tmp_path}/seen", "--threshold 0.95 --tolerance 0.05"
    )
    assert (found["chat"], found["score"], found["passed"]) == (False, 0.9, True)
    assert ["chat" in request["_route"] for request in json_lines(tmp_path / "seen")] == [True] + [False] * 10


def test_a_bad_question_file_is_refused_at_its_line(tmp_path):
    (tmp_path / "q.jsonl").write_text(SUMS + '{"question": "?"}')
    assert "q.jsonl:11: error" in cli("eval", "--url", "127.0.0.1:1", "--data", tmp_path / "q.jsonl").err


def test_a_failed_eval_on_the_timed_server_blocks_publication(repo, tmp_path):
    accuracy = {"data": "sums.jsonl", "threshold": 0.9, "max-tokens": 16}
    repo.write({MASTER: small(accuracy=accuracy), "sums.jsonl": SUMS, SCRIPT: serving("--wrong-from 9")})
    code, results = repo.run("alpha", "--output", tmp_path / "run")
    assert (code, [result["status"] for result in results.values()]) == (1, ["ok", "ok", "failed"])
    assert len({result["provenance"]["server"] for result in results.values()}) == 1
    assert json.loads((tmp_path / "run/agg_bmk.json").read_text()) == []
    [row] = json.loads((tmp_path / "run/agg_eval_all.json").read_text())
    assert (row["score"], row["em_flexible"], row["n_eff"], row["hw"]) == (0.8, 0.8, 10, "LAB")


def test_garbage_is_caught_before_anything_is_timed(repo, tmp_path):
    repo.write({MASTER: small(), SCRIPT: serving(f"--fault garbage --record {tmp_path}/seen")})
    code, results = repo.run("alpha")
    assert (code, {result["failure"]["phase"] for result in results.values()}) == (1, {"probe"})
    assert not any(request.get("stream") for request in json_lines(tmp_path / "seen"))
    repo.write({SCRIPT: serving("--fault garbage", "client --no-probe")})
    assert repo.run("alpha")[0] == 0


def test_thresholds_come_from_the_settings_or_from_inferencexs_file(repo):
    def threshold(prefix):
        return Project(Tree(Git(repo.path))).settings.accuracy.threshold(prefix, "gsm8k")

    assert threshold("m") == Decimal("0.90")
    repo.write({"utils/evals/thresholds.json": '{"gsm8k": 0.8}'})
    assert threshold("m") == Decimal("0.8")
    repo.write({SETTINGS: "accuracy: {models: {m: {gsm8k: 0.94}}}"})
    assert (threshold("m"), threshold("other")) == (Decimal("0.94"), Decimal("0.90"))
