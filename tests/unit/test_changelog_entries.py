"""Reading entries, and finding the ones that a change adds."""

import pytest

from helpers import entry
from sweepgate.base.findings import InputError, Place
from sweepgate.changelog.entries import entries_in
from sweepgate.changelog.new_entries import new_entries
from sweepgate.config.document import parse

# Each of these is five lines long, so the entries of a changelog start on lines 1, 6, 11 and so on.
ALPHA = entry("alpha", text="Add alpha", link="one")
BETA = entry("beta", text="Add beta", link="two")
GAMMA = entry("gamma", text="Add gamma", link="three")


def entries_of(text, fragment=False):
    return entries_in(parse("log.yaml", text.encode()), fragment=fragment)


def new_lines(base, head, **options):
    added = new_entries(entries_of(base), entries_of(head), **options)
    return [written.place().line for written in added]


def rewritten_lines(base, head):
    with pytest.raises(InputError) as raised:
        new_entries(entries_of(base), entries_of(head))
    findings = raised.value.findings
    assert {finding.rule for finding in findings} == {"changelog-rewrite"}
    return [finding.line for finding in findings]


def test_an_empty_file_has_no_entries():
    assert entries_of("# nothing yet\n") == []


def test_only_a_fragment_may_hold_a_bare_entry():
    bare = "config-keys: alpha\ndescription: x\npr-link: auto\n"
    [written] = entries_of(bare, fragment=True)
    assert written.read().config_keys == ("alpha",)
    with pytest.raises(InputError, match="expected a list of entries"):
        entries_of(bare)


def test_each_key_pattern_has_its_own_line():
    _, second = entries_of(ALPHA + entry("beta", "dsr1-*"))
    assert second.key_patterns() == [("beta", Place("log.yaml", 7)), ("dsr1-*", Place("log.yaml", 8))]


def test_a_duplicate_field_makes_only_its_own_entry_invalid():
    first, second = entries_of(ALPHA + BETA + "  pr-link: again\n")
    assert first.read().pr_link == "one"
    with pytest.raises(InputError, match="duplicate key `pr-link`, first on line 10"):
        second.read()


def test_a_bare_entry_with_a_duplicate_field_is_invalid():
    [written] = entries_of("config-keys: a\ndescription: x\ndescription: y\npr-link: auto\n", fragment=True)
    with pytest.raises(InputError, match="duplicate key `description`"):
        written.read()


@pytest.mark.parametrize("option", [{"evals_only": True}, {"all_evals": True}, {"eval_min_prefill_ep": 8}])
def test_append_only_goes_with_no_eval_option(option):
    alone, combined = entries_of(entry("a", **option) + entry("a", append_only=True, **option))
    assert not alone.read().append_only
    with pytest.raises(InputError, match="cannot be combined with eval options"):
        combined.read()


@pytest.mark.parametrize(
    ("head", "lines"),
    [
        pytest.param(ALPHA + BETA, [], id="unchanged"),
        pytest.param(BETA + ALPHA, [], id="reordered"),
        pytest.param(ALPHA + BETA + GAMMA, [11], id="appended"),
        pytest.param(GAMMA + ALPHA + BETA, [1], id="put first"),
        pytest.param(ALPHA + GAMMA + BETA + GAMMA, [6, 16], id="added twice"),
        pytest.param(ALPHA + BETA + ALPHA, [11], id="a copy of an old entry"),
    ],
)
def test_an_entry_is_new_wherever_it_stands(head, lines):
    assert new_lines(ALPHA + BETA, head) == lines


@pytest.mark.parametrize(
    "respelt",
    [
        "- {pr-link: one, description: Add alpha, config-keys: alpha}\n",
        "- {config_keys: [alpha], description: ['Add   alpha'], pr_link: one}\n",
        ALPHA + "  evals-only: false\n",
        ALPHA.replace("one", "another link"),
    ],
)
def test_an_old_entry_stays_old_in_another_spelling_or_with_another_link(respelt):
    assert new_lines(ALPHA, respelt) == []


def test_of_two_entries_with_one_text_the_one_with_the_new_link_is_new():
    relinked = ALPHA.replace("one", "nine")
    reformatted = "- {pr-link: one, description: Add alpha, config-keys: alpha}\n"
    assert new_lines(ALPHA, relinked + ALPHA) == [1]
    assert new_lines(ALPHA, relinked + reformatted) == [1]


def test_an_invalid_old_entry_blocks_nothing():
    invalid = "- just text\n- {config-keys: [a], retired: field, pr-link: XXX}\n"
    assert new_lines(invalid, invalid.replace("XXX", "mended") + ALPHA) == [3]


@pytest.mark.parametrize(
    "edited",
    [
        BETA.replace("Add beta", "Add Beta"),
        BETA.replace("- beta", "- gamma"),
        BETA + "  evals-only: true\n",
        # A new entry that was pasted without its dash, and so became part of the last one.
        BETA + "  config-keys: [gamma]\n",
    ],
)
def test_an_edit_is_refused_unless_rewrites_are_allowed(edited):
    assert rewritten_lines(ALPHA + BETA, ALPHA + edited) == [6]
    assert new_lines(ALPHA + BETA, ALPHA + edited, allow_rewrite=True) == [6]


def test_each_removed_entry_is_reported_at_its_line_in_the_base():
    assert rewritten_lines(ALPHA + BETA + GAMMA, BETA) == [1, 11]
    assert rewritten_lines(ALPHA + ALPHA, ALPHA) == [6]
    assert new_lines(ALPHA + BETA, BETA, allow_rewrite=True) == []
