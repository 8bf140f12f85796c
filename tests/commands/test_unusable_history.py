"""History that was asked for and could not be used is said, in what each command writes."""

import html
import json
import os

import pytest

from helpers import SETTINGS, Repo
from replay_rows import replay_row

ROW = {"hw": "lab", "model": "org/m", "framework": "vllm", "precision": "fp8", "tp": 8, "conc": 4}
FOLDER = ("--history", "stored")


def write_rows(repo, name, throughput, **fields):
    repo.write({name: json.dumps([ROW | {"isl": 1024, "osl": 1024, "tput_per_gpu": throughput} | fields])})
    return name


def store(repo, file, time="2025-01-01", place=FOLDER):
    return repo.cli("history", "add", file, "--time", time, *place).out.strip()


def assert_said(repo, words, *options):
    """By `compare` and by both formats of `report`, and not only on stderr."""
    assert words in repo.cli("compare", "--head", "head.json", *options).out
    markdown = repo.cli("report", "head.json", "--format", "markdown", *options).out
    assert words in html.unescape(markdown).replace("\u200b", "")
    repo.cli("report", "head.json", *options)
    assert words in html.unescape(repo.read("report.html"))


def assert_said_by_history(repo, words, *options):
    for action in ("list", "trends"):
        done = repo.cli("history", action, *options)
        assert (done.code, words in done.out) == (0, True)
        done = repo.cli("history", action, "--format", "json", *options)
        assert (isinstance(done.json, list), words in done.err) == (True, True)


@pytest.fixture
def repo(repo, monkeypatch):
    # Each report would hold several megabytes of it.
    monkeypatch.setattr("sweepgate.render.report.html.get_plotlyjs", lambda: "")
    write_rows(repo, "head.json", 100)
    return repo


@pytest.mark.parametrize(
    ("files", "options", "words"),
    [
        ({}, FOLDER, "stored does not exist"),
        ({"stored": ""}, FOLDER, "stored is not a folder"),
        ({"stored/agg_bmk.json": "[]"}, FOLDER, "stored holds no run"),
        ({}, (), "has no remote named origin"),
        ({"stored/runs/20250101-000000-a.json": "{"}, FOLDER, "20250101-000000-a.json"),
        ({"stored/runs/20250101-000000-a.json": '{"version": 2}'}, FOLDER, "Upgrade sweepgate"),
    ],
)
def test_a_place_that_gives_nothing(repo, files, options, words):
    repo.write(files)
    assert_said(repo, words, *options)
    assert_said_by_history(repo, words, *options)


def test_a_branch_that_a_shallow_clone_lacks_until_history_fetches_it(repo):
    store(repo, write_rows(repo, "old.json", 101), place=())
    repo.git("clone", "-q", "--depth", "1", f"file://{repo.path}", "../clone")
    clone = Repo(repo.path.parent / "clone")
    write_rows(clone, "head.json", 100)
    assert_said(clone, "has not been fetched")

    assert_said_by_history(clone, "origin has no branch other", "--history", "branch:other")
    clone.cli("history", "list")
    assert "History" not in clone.cli("compare", "--head", "head.json").out


def test_a_fetch_that_fails_is_said(repo):
    store(repo, write_rows(repo, "old.json", 101), place=())
    repo.git("clone", "-q", str(repo.path), "../clone")
    store(repo, write_rows(repo, "newer.json", 102), "2025-01-02", place=())
    clone = Repo(repo.path.parent / "clone")
    clone.write({".git/refs/remotes/origin/sweepgate-history.lock": ""})
    assert_said_by_history(clone, "could not be fetched")


def test_history_of_other_curves(repo):
    store(repo, write_rows(repo, "old.json", 101, tp=4))
    assert_said(repo, "History has no run of org/m-fp8-lab-vllm/1k1k/tp8", *FOLDER)
    assert "No curve in history matches typo" in repo.cli("history", "trends", "typo", "org/*", *FOLDER).out
    assert "too few runs" in repo.cli("history", "trends", *FOLDER).out


def test_a_curve_whose_runs_are_all_flagged_is_not_called_absent(repo):
    name = store(repo, write_rows(repo, "old.json", 101))
    repo.cli("history", "flag", name, "--reason", "throttled", *FOLDER)
    out = repo.cli("history", "trends", "org/*", *FOLDER).out
    assert "No curve in history matches org/* and has a valid point in an unflagged run." in out


def test_history_that_is_later_than_the_head(repo):
    store(repo, write_rows(repo, "old.json", 101), "2025-06-01")
    os.utime(repo.path / "head.json", (1_700_000_000, 1_700_000_000))
    assert_said(repo, "are all later than the head, which is dated 2023-11-14", *FOLDER)


def test_history_that_is_flagged(repo):
    name = store(repo, write_rows(repo, "old.json", 101))
    repo.cli("history", "flag", name, "--reason", "A hot node", *FOLDER)
    assert_said(repo, "flagged", *FOLDER)
    assert "flagged" in repo.cli("history", "trends", *FOLDER).out


def test_history_that_holds_only_the_head(repo):
    store(repo, "head.json")
    assert_said(repo, "only this same measurement", *FOLDER)


def test_history_of_other_traffic_is_said_even_beside_a_base(repo):
    rows = {"old.json": replay_row(1.1, revision="bbb"), "base.json": replay_row(1.01), "head.json": replay_row()}
    repo.write({name: json.dumps([row]) for name, row in rows.items()})
    store(repo, "old.json")
    assert_said(repo, "replayed other traffic: revision bbb against aaa", "--base", "base.json", *FOLDER)


def test_with_a_base_only_history_that_was_named_is_missed(repo):
    base = ("--base", write_rows(repo, "base.json", 101))
    assert "History" not in repo.cli("compare", "--head", "head.json", *base).out
    repo.write({SETTINGS: "history: stored\n"})
    assert_said(repo, "stored does not exist", *base)
