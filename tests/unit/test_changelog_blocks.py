"""Cutting a changelog into blocks, appending to it, and merging two versions of it."""

import pytest
import yaml

from helpers import CHANGELOG, entry
from sweepgate.base.findings import InputError
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.blocks import Block, append_blocks, split_into_blocks
from sweepgate.changelog.resolving import merge
from sweepgate.changelog.writing import entry_text

ALPHA = entry("alpha", text="Add alpha", link="one")
BETA = entry("beta", text="Add beta", link="two")
GAMMA = entry("gamma", text="Add gamma", link="three")
DELTA = entry("delta", text="Add delta", link="four")


def split(text):
    header, blocks = split_into_blocks(CHANGELOG, SavedText(text))
    return header, [block.text for block in blocks]


def merged(base, upstream, change):
    return merge(CHANGELOG, SavedText(base), SavedText(upstream), SavedText(change)).text


def test_comments_go_with_the_entry_below_them_except_at_the_top():
    text = f"# Header\n\n{ALPHA}\n# About beta\n{BETA}# The end\n"
    assert split(text) == ("# Header\n\n", [ALPHA, f"\n# About beta\n{BETA}# The end\n"])


def test_a_dash_on_its_own_line_belongs_to_its_entry():
    assert split("-\n  a: 1\n-\n  b: 2\n") == ("", ["-\n  a: 1\n", "-\n  b: 2\n"])


def test_a_file_with_no_entries_is_all_header():
    assert split("# Header\n[]\n") == ("# Header\n[]\n", [])


def test_a_bare_entry_becomes_a_list_item():
    assert split("---\n# Why\na: 1\nb:\n- 2\n") == ("", ["  # Why\n- a: 1\n  b:\n  - 2\n"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param("", "- b: 2\n", id="empty"),
        pytest.param("[]\n", "- b: 2\n", id="an empty list"),
        pytest.param("# Header\n[ ]\n", "# Header\n\n- b: 2\n", id="a header"),
        pytest.param("- a: 1\n", "- a: 1\n\n- b: 2\n", id="a blank line is added"),
        pytest.param("- a: 1\n\n", "- a: 1\n\n- b: 2\n", id="but not a second"),
        pytest.param("- a: 1", "- a: 1\n\n- b: 2\n", id="no last line end"),
        pytest.param("  - a: 1\n", "  - a: 1\n\n  - b: 2\n", id="indented"),
        pytest.param("- a: 1\r\n", "- a: 1\r\n\r\n- b: 2\r\n", id="Windows line ends"),
    ],
)
def test_an_appended_block_takes_the_layout_of_the_file(before, after):
    block = Block({"b": "2"}, "\r\n    - b: 2\r\n\r\n")
    assert append_blocks(CHANGELOG, SavedText(before), [block]).text == after


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("[{a: 1}]\n", id="a list in brackets"),
        pytest.param("- a: 1\n...\n", id="an end marker"),
        pytest.param("- a: |+\n    text\n", id="a last value that would take in the blank line"),
    ],
)
def test_appending_is_refused_where_it_would_break_the_file(text):
    with pytest.raises(InputError, match="entries cannot be appended"):
        append_blocks(CHANGELOG, SavedText(text), [Block({"b": "2"}, "- b: 2\n")])


def test_upstream_entries_come_before_those_of_the_change():
    assert merged(ALPHA, ALPHA + BETA, GAMMA + ALPHA + DELTA) == f"{ALPHA}{BETA}\n{GAMMA}\n{DELTA}"


def test_an_entry_that_both_sides_added_is_kept_once():
    assert merged(ALPHA, ALPHA + BETA, ALPHA + BETA + GAMMA) == f"{ALPHA}{BETA}\n{GAMMA}"


def test_a_second_copy_of_an_old_entry_is_an_addition():
    assert merged(ALPHA, ALPHA + BETA, ALPHA + ALPHA) == f"{ALPHA}{BETA}\n{ALPHA}"


def test_an_entry_that_either_side_removed_stays_removed():
    assert merged(ALPHA + BETA, ALPHA + BETA + GAMMA, BETA) == BETA + GAMMA
    assert merged(ALPHA + BETA, BETA + GAMMA, ALPHA + BETA) == BETA + GAMMA
    assert merged(ALPHA + BETA, BETA + GAMMA, BETA) == BETA + GAMMA


@pytest.mark.parametrize(("old", "new"), [("- alpha", "- omega"), ("Add alpha", "Other"), ("one", "nine")])
def test_an_entry_with_one_field_edited_keeps_its_place(old, new):
    edited = ALPHA.replace(old, new)
    assert merged(ALPHA, ALPHA + BETA, edited.rstrip()) == edited + BETA


def test_an_entry_with_two_fields_edited_is_another_entry():
    replacement = entry("alpha", text="Other", link="nine")
    assert merged(ALPHA, ALPHA + BETA, replacement) == f"{BETA}\n{replacement}"


def test_two_edits_of_one_entry_conflict_unless_they_are_the_same():
    theirs = ALPHA.replace("one", "eight")
    assert merged(ALPHA, theirs + BETA, theirs) == theirs + BETA
    with pytest.raises(InputError, match=r"both sides changed the entry for \['alpha'\]"):
        merged(ALPHA, theirs, ALPHA.replace("one", "nine"))


def test_a_merge_keeps_the_comments_that_a_branch_wrote():
    first = entry("alpha", text="first")
    second = entry("alpha", text="second")
    base = f"# Old\n{first}{second}"
    commented = f"# Mine\n{first}# A note\n{second}"

    text = merged(base, base + entry("beta"), commented + entry("gamma"))

    assert text.startswith(commented)
    assert [item["config-keys"] for item in yaml.safe_load(text)[2:]] == [["beta"], ["gamma"]]


def test_where_both_sides_wrote_a_comment_that_of_upstream_stays():
    upstream = f"# Theirs\n{ALPHA}# Their note\n{BETA}"
    assert merged(f"# Old\n{ALPHA}{BETA}", upstream, f"# Mine\n{ALPHA}# My note\n{BETA}") == upstream


def test_a_new_entry_has_quotes_only_where_they_might_be_needed():
    text = entry_text(
        {
            "config-keys": ["dsr1-fp8-*", "no"],
            "description": ["Use TP=4: faster"],
            "pr-link": "https://github.com/o/r/pull/5",
        }
    )
    assert text.splitlines() == [
        "- config-keys:",
        "    - dsr1-fp8-*",
        '    - "no"',
        "  description:",
        '    - "Use TP=4: faster"',
        "  pr-link: https://github.com/o/r/pull/5",
    ]


@pytest.mark.parametrize("text", ["null", "1.10", "2026-03-01", "*-fp8", "a #b", "a\nb", "\x85\u2028\ufeff", "é中"])
def test_any_description_reads_back_as_it_was_given(text):
    [written] = yaml.safe_load(entry_text({"config-keys": ["a"], "description": [text], "pr-link": "auto"}))
    assert written["description"] == [text]
