"""YAML with line numbers, and the messages for YAML that cannot be read."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from helpers import config, entry
from sweepgate.base.findings import InputError
from sweepgate.changelog.entries import entries_in
from sweepgate.changelog.new_entries import new_entries
from sweepgate.config.document import parse


def read(text):
    return parse("f", text.encode())


def refusals(text, file="f"):
    with pytest.raises(InputError) as refusal:
        parse(file, text.encode())
    return refusal.value.findings


def test_scalars_stay_text_and_only_a_bare_null_is_none():
    text = "on: [1.10, 016, yes, !!str null, 'null', '', null, Null, NULL, ~]\nempty:\n"
    assert read(text).root == {"on": ["1.10", "016", "yes", "null", "null", "", None, None, None, None], "empty": None}


@pytest.mark.parametrize(("text", "root"), [("", None), ("# note\n", None), ("---\n---\na: 1\n---\n", {"a": "1"})])
def test_empty_documents_do_not_count(text, root):
    assert read(text).root == root


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ([], 1),
        (["a"], 2),
        (["a", "conc-list"], 3),
        (["a", "conc-list", 1], 5),
        (["a", "conc-list", 1, "tp"], 6),
        (["a", "conc-list", 2], 3),
        (["a", "absent", "conc-list"], 2),
    ],
)
def test_a_path_leads_to_its_line_or_that_of_its_nearest_parent(path, line):
    document = read("# note\na:\n  conc_list:\n  - 4\n  - ep: 1\n    tp: 2\n")
    assert document.place(*path).line == line


def test_own_fields_win_over_merged_ones_and_earlier_sources_over_later():
    document = read("a: &a {x: a, y: a, dp_attn: a}\nb: &b {y: b, z: b}\nc: {<<: [*a, *b], x: c, dp-attn: c}\n")
    assert document.root["c"] == {"x": "c", "dp-attn": "c", "y": "a", "z": "b"}
    assert document.place("c", "z").line == 2


@pytest.mark.parametrize(("text", "part"), [("a: 1\nb:\n  x: 1\n  x: 2\n", "b"), ("- 1\n-\n  x: 1\n  x: 2\n", 1)])
def test_a_duplicate_key_belongs_to_its_top_level_part_and_the_first_value_stays(text, part):
    document = read(text)
    assert document.root[part] == {"x": "1"}
    assert list(document.duplicates) == [part]
    [finding] = document.all_duplicates()
    assert (finding.line, finding.message) == (4, "duplicate key `x`, first on line 3")


def test_nesting_may_reach_40_levels():
    assert read("[" * 40 + "x" + "]" * 40).root
    assert refusals("[" * 41 + "x" + "]" * 41)[0].rule == "limit"


def test_aliases_may_stand_for_250_000_values():
    # A list of 999 items is 1,000 values, so 250 aliases of it are exactly the limit.
    text = f"one: &one x\nlist: &list [{'x,' * 999}]\nmany: [{'*list,' * 250}]\n"
    assert read(text).root
    assert refusals(text + "more: *one\n")[0].rule == "limit"


def test_a_file_may_have_16_mib():
    at_limit = "#" * 16 * 1024 * 1024
    assert read(at_limit).root is None
    assert refusals(at_limit + "\n")[0].message == "the file is over the size limit of 16 MiB"


@pytest.mark.parametrize(
    ("text", "lines", "message"),
    [
        ("a: 1\n---\nb: 2\n", [2], "a second YAML document"),
        ("a: 1\nb: !new x\n", [2], "`!new` is read as a YAML tag"),
        ("a: &base 1\nb: *bsae\n", [2], "the alias `*bsae` has no anchor"),
        ("a: 1\n[b]: 2\n", [2], "a key must be plain text"),
        ("a:\n  <<: [{x: 1}, text]\n", [2], "`<<` merges only mappings"),
        ("a: 1\nb: é\x07\n", [2], "the control character '\\x07'"),
        ("a:\n\tb: 1\n\t# note\nc:\n\td: 1\n", [2, 5], "a tab is used as indentation"),
        ("a: 1\nb: c: d\ne: 1\n\tf: 1\n", [2], "invalid YAML"),
        ("a: 1\nb:\u00a02\nc: 3\n", [2], "a no-break space follows the colon"),
        ("a: 'x:\u00a0y'\nb: 1\nc: d: e\n", [3], "invalid YAML"),
        ("a: 1\nb: [1,\n", [3], "(while parsing a flow node from line 3)"),
        ("a: 1\n<<<<<<< x\n=======\n>>>>>>> y\n<<<<<<< x\n>>>>>>> y\n", [2, 5], "unresolved merge conflict"),
        ("a: 1\n>>>>>>> y\n", [2], "unresolved merge conflict"),
    ],
)
def test_a_mistake_is_named_at_its_lines(text, lines, message):
    findings = refusals(text)
    assert [finding.line for finding in findings] == lines
    assert message in findings[0].message


def test_only_a_whole_line_is_a_conflict_marker_and_a_changelog_has_its_own_remedy():
    assert read("a: x <<<<<<< y\n").root == {"a": "x <<<<<<< y"}
    assert "log resolve" in refusals("<<<<<<< x\n", "perf-changelog.yaml")[0].remedy
    assert "log resolve" not in refusals("<<<<<<< x\n", "runners.yaml")[0].remedy


texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=12)
keys = texts.filter(lambda key: key != "<<")
trees = st.recursive(texts, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3))


@given(st.lists(trees), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.booleans())
def test_the_loader_reads_back_what_yaml_writes(value, encoding, flow):
    text = yaml.safe_dump(value, default_flow_style=flow)
    assert parse("f", text.replace("\n", "\r\n").encode(encoding)).root == value


@given(st.data())
def test_damaged_bytes_give_a_value_or_a_finding_with_a_line(data):
    damaged = bytearray(config("alpha", "tp: 8, dp-attn: true, conc-list: [4, 16]").encode())
    for _ in range(3):
        at = data.draw(st.integers(0, len(damaged)))
        damaged[at : at + 1] = [data.draw(st.sampled_from(b"\0\t\n&*!{[:-?|'\"%#\xff"))]
    try:
        assert parse("f", bytes(damaged)).file == "f"
    except InputError as error:
        last_line = damaged.count(b"\n") + 1
        assert all(1 <= finding.line <= last_line for finding in error.findings)


def changelog(entries):
    return entries_in(read("".join(entries)))


changelog_rows = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["x", "y z"]), st.booleans()), max_size=8)


@given(changelog_rows, st.booleans())
def test_exactly_the_inserted_entries_are_new(rows, relink):
    old = []
    head = []
    inserted_keys = []
    for key, text, is_new in rows:
        link = "new" if is_new or relink else "old"
        head.append(entry(key, text=text.replace(" ", "  "), link=link))
        if is_new:
            inserted_keys.append(key)
        else:
            old.append(entry(key, text=text, link="old"))

    found = new_entries(changelog(old), changelog(head))
    assert sorted(new.data["config-keys"][0] for new in found) == sorted(inserted_keys)
    if old:
        with pytest.raises(InputError):
            new_entries(changelog(old), changelog(old[1:]))
