"""How a recipe file becomes variants."""

import pytest

from sweepgate.base.findings import InputError
from sweepgate.inferencex.recipes.blocks import read_block, typed
from sweepgate.inferencex.recipes.multi_node import node_count
from sweepgate.inferencex.recipes.programs import Location
from sweepgate.inferencex.recipes.variants import candidates

BUNDLE = """\
schema: 2
base:
  args: {size: 1, sizes: [1, 2], gone: x}
zip_override_a:
  args: {size: [3, 4], sizes: [[5, 6]], gone: [null, y], all: z}
override_b:
  args: {gone: null, sizes: [9]}
"""


def variants(text, selector="", shared="{}"):
    found = candidates(read_block("r.yaml", text.encode()), read_block("shared.yaml", shared.encode()), selector)
    return {variant.name: typed(variant.recipe) for variant in found}


def test_overrides_come_first_and_null_deletes_and_lists_are_columns():
    assert list(variants(BUNDLE).items()) == [
        ("override_b", {"args": {"size": 1, "sizes": [9]}}),
        ("zip_override_a[0]", {"args": {"size": 3, "sizes": [5, 6], "all": "z"}}),
        ("zip_override_a[1]", {"args": {"size": 4, "sizes": [5, 6], "gone": "y", "all": "z"}}),
    ]


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("base", ["base"]),
        ("zip_override_a[1]", ["zip_override_a[1]"]),
        ("zip_*", ["zip_override_a[0]", "zip_override_a[1]"]),
        ("override_b", ["override_b"]),
    ],
)
def test_a_selector_leaves_its_variants(selector, names):
    assert list(variants(BUNDLE, selector)) == names


def test_a_null_with_nothing_under_it_stays_except_in_a_zipped_variant():
    """To TensorRT-LLM, `cuda_graph_config: null` is not the same as no such key."""
    assert variants("args: {graphs: null}") == {"": {"args": {"graphs": None}}}
    assert variants("base: {args: {graphs: null}}\noverride_a: {new: {b: null}}\nzip_override_c: {d: [1]}") == {
        "override_a": {"args": {"graphs": None}, "new": {"b": None}},
        "zip_override_c[0]": {"args": {}, "d": 1},
    }


def test_a_recipe_lies_over_the_shared_block():
    assert variants("a: {x: 1}", shared="a: {x: 0, y: 0}\nb: 0") == {"": {"a": {"x": 1, "y": 0}, "b": 0}}


@pytest.mark.parametrize(
    ("text", "selector", "line", "said"),
    [
        (BUNDLE, "zip_override_a[2]", 1, "no variant `zip_override_a[2]`"),
        (BUNDLE, "override_c", 1, "Did you mean `override_b`"),
        (BUNDLE + "overide_c: {}", "", 8, "in no variant"),
        (BUNDLE.replace("[3, 4]", "[3, 4, 5]"), "", 5, "has 2 items, but `size` has 3"),
        (BUNDLE.replace("[3, 4]", "[]"), "", 5, "empty list"),
        (BUNDLE + "zip_override_c: {a: 1}", "", 8, "holds no list"),
        ("base: {a: 1}", "", 1, "`:base`"),
        ("a: 1", "base", 1, "no `base`"),
        ("a: 1\noverride_b: {}", "", 2, "there is no `base`"),
        ("a: 1\na: 2", "", 2, "duplicate key"),
        ("- a", "", 1, "no mapping"),
        ('a: "\\0"', "", 1, "NUL"),
    ],
)
def test_a_faulty_file_is_refused_at_its_line(text, selector, line, said):
    with pytest.raises(InputError) as raised:
        variants(text, selector)
    assert said in str(raised.value)
    assert raised.value.findings[0].line == line


def test_values_have_srt_slurms_types_except_where_that_would_lose_digits():
    text = "v: [yes, 'yes', Off, 0.90, '0.90', 1_024, 0123456, 8:00:00, 2026-01-01, 1e5, none, &a 3, *a]"
    expected = [True, "yes", False, 0.9, "0.90", 1024, "0123456", "8:00:00", "2026-01-01", "1e5", "none", 3, 3]
    assert variants(text)[""]["v"] == expected


DEDICATED = "placement: {node: dedicated}"


@pytest.mark.parametrize(
    ("more", "nodes"),
    [
        ("", 2),
        ("services: [{nodes: 3}, {nodes: 5, enabled: false}]", 5),
        (f"frontend: {{{DEDICATED}}}\nbenchmark: {{{DEDICATED}}}\nservices: [{{{DEDICATED}}}]", 3),
        (f"frontend: {{{DEDICATED}}}\nbenchmark: {{{DEDICATED}, colocate_with_frontend: false}}", 4),
    ],
)
def test_nodes_are_counted(more, nodes):
    text = f"roles: {{prefill: {{nodes: 2}}, decode: {{nodes: colocate}}}}\n{more}"
    assert node_count(read_block("r.yaml", text.encode())) == nodes


def test_only_the_start_of_a_path_is_taken_for_a_mounted_folder():
    location = Location(1, "n", {"/logs": "/real", "/model": "/model/big"})
    text = 'a=/logs/x:/logs "/logs" /var/logs /logs.txt http://logs /model/draft /model/big /models'
    expected = 'a=/real/x:/real "/real" /var/logs /logs.txt http://logs /model/big/draft /model/big /models'
    assert location.with_real_folders(text) == expected
