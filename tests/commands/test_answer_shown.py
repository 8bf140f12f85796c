"""The answer in the terminal and in Markdown, and the commands that it offers."""

import json
import re
import shlex

from helpers import MASTER, SCRIPT, SETTINGS, script, serving, small

ROW = {"hw": "mi355x", "model": "m", "framework": "vllm", "precision": "fp8", "isl": 1024, "osl": 1024, "conc": 4}
POINT = "alpha/32_8/tp1/c2"


def words(text):
    return re.findall(r"[\w%+/-]*\w[\w%]*", text)


def after(label, text):
    return re.search(f"{label}: (.+)", text)[1]


def test_compare_and_the_report_lead_with_the_same_words_and_fold_the_rest(repo):
    for name, of_tp8 in (("base.json", 100), ("head.json", 90)):
        repo.write(
            {
                name: json.dumps(
                    [ROW | {"tp": 4, "tput_per_gpu": len(name) + of_tp8 / 1e4}, ROW | {"tp": 8, "tput_per_gpu": of_tp8}]
                )
            }
        )
    compare = ("compare", "--base", "base.json", "--head", "head.json")
    answer, table, hint = repo.cli(*compare).out.split("\n\n")
    assert "Worse: m-fp8-mi355x-vllm/1k1k/tp8: throughput -10.0%." in answer
    assert [row.split()[0][-3:] for row in table.splitlines()[2:]] == ["tp8", "tp4"]
    assert "--details" in hint
    assert "tp8/c4" in repo.cli(*compare, "--details").out

    for command in (compare, ("report", "head.json", "--base", "base.json")):
        top, _, rest = repo.cli(*command, "--format", "markdown").out.partition("| Curve |")
        assert words(top) == words(answer)
        assert "tp8/c4" in rest.partition("<details>")[2]
        assert "tp8/c4" not in rest.partition("<details>")[0]


def test_a_failure_shows_a_log_that_exists_and_a_command_that_selects_only_that_point(repo):
    body = "client --no-tokenizer\nserve bash -c 'echo torch.OutOfMemoryError: HIP out of memory; exit 1'"
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [2, 20]"), SCRIPT: script(body)})
    done = repo.cli("run", "alpha", "--output", "my runs")
    assert done.code == 1
    assert done.out.startswith("Verdict: untested. 2 points failed. There is no baseline to compare with.\n")
    assert "out of memory" in repo.read(after("Log", done.out).rpartition(":")[0])

    _, *command = shlex.split(after("Reproduce", done.out))
    (job,) = repo.cli(*command, "--dry-run", "--format", "json").json["jobs"]
    assert [task["id"] for task in job["points"] + job["evals"]] == [POINT]


def test_run_is_judged_against_history_and_neither_that_nor_a_bad_file_changes_its_exit_code(repo):
    repo.commit({MASTER: small("alpha", "tp: 1, conc-list: [2]"), SETTINGS: "history: stored\n"})
    repo.run("alpha", "--output", "runs/main")
    name = repo.cli("history", "add", "runs/main").out.strip()
    repo.write({SCRIPT: serving("--itl 0.05"), "stored/runs/20990101-000000-0123456789ab.json": "{"})

    done = repo.cli("run", "alpha")
    assert (done.code, done.out.partition(".")[0]) == (0, "Verdict: worse")
    assert f"The baseline is {name}" in done.out
    assert "History's file runs/20990101-000000-0123456789ab.json" in done.out
    assert "GPU-hours" in done.out
    for style in ("markdown", "html"):
        repo.cli("report", "--format", style, "--output", "report")
        assert "is left out" in repo.read("report")


def test_a_large_run_keeps_its_points_behind_a_flag(repo, monkeypatch):
    monkeypatch.setattr("sweepgate.cli.outcome._MOST_RESULTS_SHOWN", 1)
    repo.commit({MASTER: small()})
    shown = repo.cli("run", "alpha").out
    assert ("--details" in shown, "tp1/c2" in shown) == (True, False)
    assert "tp1/c2" in repo.cli("run", "--resume", "--details").out
