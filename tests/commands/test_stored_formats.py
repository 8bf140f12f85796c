"""Files that a later release stored. Two releases may share one history branch."""

import json
from typing import NamedTuple

import pytest

from helpers import MASTER
from released import released_repo

FROM_THE_FUTURE = {"added-later": {"list": [1, None]}, "left-empty": None}


class StoredFile(NamedTuple):
    path: str
    # A command that reads the file.
    command: str
    # The objects that get unknown fields, each as the steps that lead to it.
    objects: list


FILES = {
    "plan": StoredFile(
        "plan.json",
        "plan ../plan.json --format json",
        [[], ["jobs", 0], ["jobs", 0, "curve"], ["jobs", 0, "curve", "topology"], ["jobs", 0, "points", 0]],
    ),
    "result": StoredFile(
        "run/points/alpha_32_8_tp1_c1-f5ca96/result.json",
        "report ../run --format markdown",
        [[], ["provenance"], ["failure"], ["failure", "diagnosis"], ["curve", "topology"]],
    ),
    "history run": StoredFile(
        "history/runs/20261225-144219-ae9d72ee6102.json",
        "history list --history ../history --format json",
        [[], ["measurements", 0], ["measurements", 0, "setup"]],
    ),
    "flag": StoredFile(
        "history/flags/20260101-000000-221718598b61-320b986c.json",
        "history list --history ../history --format json",
        [[]],
    ),
}
each_stored_file = pytest.mark.parametrize("stored", FILES.values(), ids=FILES)


@pytest.fixture
def old(tmp_path, monkeypatch):
    return released_repo(tmp_path, monkeypatch)


def add_fields(path, steps, fields):
    root = json.loads(path.read_text())
    target = root
    for step in steps:
        target = target[step]
    target.update(fields)
    path.write_text(json.dumps(root))


@each_stored_file
def test_unknown_fields_change_nothing_at_any_depth(old, tmp_path, stored):
    before = old.cli(*stored.command.split())
    assert before.out
    for steps in stored.objects:
        add_fields(tmp_path / stored.path, steps, FROM_THE_FUTURE)
    assert old.cli(*stored.command.split()) == before


@each_stored_file
def test_a_higher_version_is_the_only_complaint(old, tmp_path, stored):
    path = tmp_path / stored.path
    reshaped = dict.fromkeys(json.loads(path.read_text()), ["of another shape"])  # noqa: RUF024 (never changed)
    add_fields(path, [], reshaped | FROM_THE_FUTURE | {"version": 2})

    done = old.cli(*stored.command.split())
    message, remedy = done.err.splitlines()
    assert message.endswith("this file has format version 2, and this sweepgate reads up to 1 [format-version]")
    if stored.path.startswith("history/"):
        # The other files of history are still of use.
        assert (done.code, f"{path.name}: warning: " in message) == (0, True)
    else:
        assert (done.code, done.out, f"{path.name}:1: error: " in message) == (2, "", True)
    assert remedy == "  Upgrade sweepgate."


def test_a_known_field_of_the_wrong_kind_is_still_refused(old, tmp_path):
    add_fields(tmp_path / "plan.json", ["jobs", 0, "points", 0], FROM_THE_FUTURE | {"conc": "many"})
    done = old.cli("plan", "../plan.json")
    assert done.code == 2
    assert "not a sweepgate plan (jobs.0.points.0.conc:" in done.err


def test_users_yaml_still_refuses_unknown_fields_after_a_stored_file_was_read(old):
    assert old.cli("plan", "../plan.json").code == 0
    old.write({MASTER: old.read(MASTER).replace("  model:", "  added-later: 1\n  model:")})
    done = old.cli("plan", "alpha")
    assert done.code == 2
    assert "added-later: unknown field" in done.err
