"""Tags, titles, code owners and the reminder."""

import pytest

from github_rig import HEAD, github, policy
from github_standin import pull_request
from sweepgate.base.git import Git
from sweepgate.config.tree import Tree
from sweepgate.github.codeowners import CodeOwners
from sweepgate.github.pulls import PullRequest
from sweepgate.github.reminder import recipe_reminder
from sweepgate.github.tags import apply_tags, retitled, tags_for
from sweepgate.github.touched import TouchedConfig
from sweepgate.github.workflow import Workflow

__all__ = ["github"]

CODEOWNERS = """\
# A comment
*                @everyone
*.sh             @org/serving @alice  # not @bob
docs/*           @writer writer@example.org
/benchmarks/old/
"""


@pytest.fixture
def tree(tmp_path):
    return Tree(Git(tmp_path))


def touched(key, engine="vllm"):
    return TouchedConfig(key, engine, frozenset([f"{key}.sh"]))


@pytest.mark.parametrize(
    ("files", "engines", "tags"),
    [
        ([], set(), []),
        (["README.md", "docs/a.png"], set(), ["Docs"]),
        (["README.md", "utils/a.py"], set(), ["Tooling"]),
        (["utils/a.py", ".ci/run"], {"vllm", "atom"}, ["ATOM", "vLLM", "CI", "Tooling"]),
        (["benchmarks/a.sh"], {"dynamo", "sglang"}, ["SGLang"]),
    ],
)
def test_tags_follow_from_files_and_engines_in_the_policys_order(files, engines, tags):
    assert tags_for(policy(), files, engines) == tags


@pytest.mark.parametrize(
    ("title", "tags", "expected"),
    [
        ("[tune][CI][gfx950] Fix a[CI]", ["Docs"], "[Docs] [tune][gfx950] Fix a[CI]"),
        (" [ci] [docs]Fix", [], "Fix"),
        ("[Docs] [WIP] Fix", ["Docs"], "[Docs] [WIP] Fix"),
        ("Fix", ["A", "B", "C", "D"], "[A] [B] [C] Fix"),
        ("[WIP]", ["CI"], "[CI] [WIP]"),
        # GitHub refuses an empty title, and one of more than 256 characters.
        ("[CI]", [], "[CI]"),
        ("x" * 251, ["CI"], "[CI] " + "x" * 251),
        ("x" * 252, ["CI"], "x" * 252),
    ],
    ids=range(8),
)
def test_only_our_own_leading_tags_are_replaced(title, tags, expected):
    assert retitled(title, tags, ["CI", "Docs"]) == expected


def test_labels_follow_the_tags_and_nothing_is_written_twice(github):
    rules = policy(tags={name: {} for name in ("A", "B", "C", "D", "E #1")})
    github.pull = pull_request(HEAD, "a", "E #1", "bug")

    for _ in range(2):
        apply_tags(Workflow.current(), rules, PullRequest.from_json(github.pull, "o/r"), ["A", "B", "C", "D"])
    assert github.pull["title"] == "[A] [B] [C] Tune"
    assert [label["name"] for label in github.pull["labels"]] == ["a", "bug", "B", "C", "D"]
    assert github.writes() == ["PATCH /pulls/7", "POST /issues/7/labels", "DELETE /issues/7/labels/E #1"]


@pytest.mark.parametrize(
    ("paths", "owners"),
    [
        (["a.yaml"], ["@everyone"]),
        (["benchmarks/a.sh"], ["@alice", "@org/serving"]),
        (["docs/a.md"], ["@writer"]),
        (["docs/deep/a.md"], ["@everyone"]),
        (["benchmarks/old/a.sh"], []),
        (["a.yaml", "docs/a.md", "b.yaml"], ["@everyone", "@writer"]),
    ],
)
def test_the_last_matching_line_of_codeowners_wins(paths, owners):
    assert CodeOwners.parse(CODEOWNERS).owners_of(paths) == owners


def test_codeowners_is_looked_for_where_github_looks(tree, tmp_path):
    assert CodeOwners.read(tree).owners_of(["a"]) == []
    for folder, owner in [("docs", "@third"), (".", "@second"), (".github", "@first")]:
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "CODEOWNERS").write_text(f"* {owner}")
        assert CodeOwners.read(tree).owners_of(["a"]) == [owner]


def test_the_reminder_names_the_touched_engines_the_labelled_suites_and_the_owners(tree, tmp_path):
    (tmp_path / "CODEOWNERS").write_text("alpha.sh @alice")
    suites = {"quick": {"select": "a", "labels": ["fast", "all"]}, "tables": {"select": "b", "paths": ["k/"]}}
    configs = [touched("alpha", "dynamo-sglang"), touched("beta", "atom")]
    assert recipe_reminder(policy(suites=suites), configs, tree).splitlines() == [
        "This changes a recipe. Please keep it in line with the engine's published recipes: "
        "[sglang](<https://docs.sglang.io/cookbook>).",
        "",
        "Add a label to run a suite as well:",
        "- quick: fast or all",
        "",
        "Touched configs and their owners:",
        "- alpha: @alice",
        "- beta: no owner",
    ]
    assert "Add a label" not in recipe_reminder(policy(suites={}), configs, tree)


def test_an_engine_without_published_recipes_gets_no_reminder(tree):
    assert recipe_reminder(policy(), [touched("alpha", "atom")], tree) is None


@pytest.mark.parametrize(("count", "ending"), [(50, "- c49: no owner"), (51, "- c49: no owner\n- and 1 more")])
def test_the_reminder_lists_at_most_50_configs(tree, count, ending):
    configs = [touched(f"c{number}") for number in range(count)]
    assert recipe_reminder(policy(), configs, tree).endswith(ending)
