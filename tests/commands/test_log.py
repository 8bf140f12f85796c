import re

import pytest
import yaml

from helpers import CHANGELOG, MASTER, config, entry


def descriptions(repo, *keys):
    lines = []
    for item in repo.cli("log", "list", "--format", "json", *keys).json:
        lines.extend(item["description"])
    return lines


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_add_drafts_a_true_entry_and_leaves_older_bytes(repo, encoding):
    old = repo.read(CHANGELOG).replace("\n", "\r\n").rstrip().encode(encoding)
    repo.commit({CHANGELOG: old})
    alpha = config("alpha", "tp: 8, conc-list: [4, 8, 16, 32]", image="example/server:v2")
    repo.write({MASTER: alpha + config("beta")})

    assert repo.cli("log", "add").code == 0
    assert (repo.path / CHANGELOG).read_bytes().startswith(old)
    assert descriptions(repo)[1:] == [
        "Change image from example/server:v1 to example/server:v2",
        "Add 8k1k/tp8 at concurrency 32",
    ]
    assert repo.cli("check", "--format", "json").json == []
    assert "Nothing to add" in repo.cli("log", "add").err


def test_a_description_stays_text(repo):
    text = 'a: b # c "d" \\ $(e)\n- f\u2028é'
    assert repo.cli("log", "add", "beta", "-m", text, "--pr", "5").code == 0
    assert yaml.safe_load(repo.read(CHANGELOG))[-1] == {
        "config-keys": ["beta"],
        "description": [text],
        "pr-link": "https://github.com/o/r/pull/5",
    }


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_resolve_keeps_both_sides_whole(repo, operation):
    old = repo.read(CHANGELOG)
    repo.branch({CHANGELOG: old.replace("pull/1", "pull/2") + "# mine\n" + entry("beta", text="Mine")})
    repo.git("checkout", "-q", "main")
    repo.commit({CHANGELOG: old + entry("beta", text="Theirs")})
    repo.git("checkout", "-q", "pr")
    assert "CONFLICT" in repo.git(operation, "main", check=False)
    assert repo.cli("log", "resolve").code == 0
    repo.git(operation, "--continue")
    assert descriptions(repo) == ["Add alpha", "Theirs", "Mine"]
    assert "# mine" in repo.read(CHANGELOG)
    assert "pull/2" in repo.read(CHANGELOG)

    [planned] = repo.cli("plan", "--format", "json").json["entries"]
    assert planned["description"] == ["Mine"]
    assert "no conflict" in repo.cli("log", "resolve").err


def test_fragments_are_planned_once_and_folding_plans_nothing(repo):
    repo.cli("log", "add", "beta", "-m", "In a file", "--fragment")
    repo.write({"perf-changelog.d/z.yaml": "# why\nconfig-keys: alpha\ndescription: Bare\npr-link: auto"})
    assert {name.split("/")[0] for name in repo.planned()} == {"alpha", "beta"}
    repo.commit()
    assert repo.cli("log", "fold").code == 0
    assert descriptions(repo) == ["Add alpha", "In a file", "Bare"]
    assert repo.planned() == []
    assert "# why" in repo.read(CHANGELOG)
    assert not list(repo.path.glob("perf-changelog.d/*"))


def test_a_merge_into_the_shared_branch_keeps_its_entries_first(repo):
    old = repo.read(CHANGELOG)
    repo.branch(add=entry("beta", text="Mine"))
    repo.git("checkout", "-q", "main")
    repo.commit({CHANGELOG: old + entry("beta", text="Theirs")})
    assert "CONFLICT" in repo.git("merge", "pr", check=False)

    assert repo.cli("log", "resolve").code == 0
    assert descriptions(repo) == ["Add alpha", "Theirs", "Mine"]


def test_a_config_that_did_not_change_needs_a_description(repo):
    repo.write({MASTER: config("alpha", image="example/server:v2") + config("beta")})
    done = repo.cli("log", "add", "alpha", "beta")
    assert done.code == 2
    assert "some of these configs did not change" in done.err


def test_a_fragment_is_named_by_day_key_and_digest(repo):
    repo.cli("log", "add", "b*", "-m", "Again", "--fragment")
    [fragment] = repo.path.glob("perf-changelog.d/*")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d-beta-[0-9a-f]{6}\.yaml", fragment.name)


def test_folding_keeps_the_comments_above_a_list(repo):
    repo.write({"perf-changelog.d/a.yaml": "---\n# why\n" + entry("beta")})
    assert "Folded 1 file " in repo.cli("log", "fold").err
    assert repo.read(CHANGELOG).endswith("\n\n# why\n" + entry("beta"))


def test_list_matches_globs_on_either_side_and_warns_of_invalid_entries(repo):
    repo.write({CHANGELOG: entry("alpha", text="Key") + "- just text\n" + entry("other", "be*", text="Glob")})
    assert descriptions(repo, "a?pha") == ["Key"]
    assert descriptions(repo, "beta", "gamma") == ["Glob"]
    assert f"{CHANGELOG}:6: warning" in repo.cli("log", "list").err
