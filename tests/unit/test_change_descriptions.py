"""The sentences that say how a config and its server commands changed."""

from helpers import config, workers
from planning import slices
from sweepgate.plan.jobs import Change
from sweepgate.selection.commands import command_diffs
from sweepgate.selection.differences import differences, written_differences
from sweepgate.selection.drafting import draft


def described(old, new):
    return differences(slices(old), slices(new))


def test_edits_come_first_and_name_their_curves_unless_they_hold_for_all():
    old = config("a", "tp: 8, conc-list: [1, 2], env: {A: 1}", "tp: 4, conc-list: [1]", "tp: 2, conc-list: [4, 1]")
    new = config("a", "tp: 8, conc-list: [2, 16, 4]", "tp: 4, conc-list: [1], env: {B: 2}", image="example/server:v2")
    assert described(old, new) == [
        "Change image from example/server:v1 to example/server:v2",
        "Unset env A for 8k1k/tp8",
        "Set env B to 2 for 8k1k/tp4",
        "Add 8k1k/tp8 at concurrency 4, 16",
        "Remove 8k1k/tp8 at concurrency 1",
        "Remove 8k1k/tp2 at concurrency 1, 4",
    ]


def test_worker_settings_are_compared_one_by_one():
    def with_settings(settings):
        return config("a", f"conc-list: [1], {workers(f'additional-settings: {settings}')}", multinode=True)

    lines = described(with_settings("[A=1, B=x=1]"), with_settings("[B=x=2, A=1]"))
    assert lines == ["Change prefill additional-settings B from x=1 to x=2"]


def test_neither_a_script_s_name_nor_a_new_hash_is_a_difference():
    assert described(config("a"), config("a", script="benchmarks/other.sh")) == []
    first, sibling = "tp: 8, conc-list: [1], env: {A: 1}", "tp: 8, conc-list: [2], env: {A: 2}"
    [line] = described(config("a", first), config("a", first, sibling))
    assert line.startswith("Add 8k1k/tp8-")


def test_a_faulty_config_is_described_as_written():
    assert written_differences(None, {}) == ("Add the config",)
    assert written_differences({"image": "a"}, {"image": "b"}) == ("Change image from a to b",)
    assert written_differences({"scenarios": {}}, {"scenarios": []}) == ("Edit the config",)
    assert written_differences("text", {}) == ("Edit the config",)


def test_a_command_diff_names_its_points_unless_it_holds_for_all():
    old = {"c1": ["x", "--a 1"], "c2": ["x", "--a 1"], "gone": ["y"]}
    everywhere = {"c1": ["x", "--a 2"], "c2": ["x", "--a 2"], "new": ["z"]}
    once = {"c1": ["--a 1", "x"], "c2": ["x", "--a 1", "--b"]}
    assert [str(diff) for diff in command_diffs(old, everywhere)] == ["Server command: drop --a 1; add --a 2"]
    assert [str(diff) for diff in command_diffs(old, once)] == ["Server command: add --b for c2"]


def test_a_draft_says_once_what_all_configs_share():
    changes = [Change(config_key="a", config=("Set x",), files=("s.sh",)), Change(config_key="b", files=("s.sh",))]
    assert draft(changes) == ["Set x (a)", "Edit s.sh"]


def test_a_change_only_removes_if_nothing_else_happens():
    assert Change(config_key="a", config=("Remove x",)).only_removes
    assert not Change(config_key="a", config=("Remove x", "Add y")).only_removes
    assert not Change(config_key="a", config=("Remove x",), files=("s.sh",)).only_removes
