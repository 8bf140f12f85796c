import pytest
import yaml

from helpers import CHANGELOG, MASTER, config, entry
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.resolving import merge


def descriptions(repo):
    return [line for item in repo.cli("log", "list", "--format", "json").json for line in item["description"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_add_drafts_a_true_entry_and_leaves_older_bytes(repo, encoding):
    old = repo.read(CHANGELOG).replace("\n", "\r\n").rstrip().encode(encoding)
    repo.commit({CHANGELOG: old})
    repo.write(
        {MASTER: config("alpha", "tp: 8, conc-list: [4, 8, 16, 32]", image="example/server:v2") + config("beta")}
    )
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
    assert all(text in repo.read(CHANGELOG) for text in ("# mine", "pull/2"))
    assert [e["description"] for e in repo.cli("plan", "--format", "json").json["entries"]] == [["Mine"]]
    assert "no conflict" in repo.cli("log", "resolve").err


def test_resolve_keeps_the_comments_that_a_branch_wrote():
    first, second = entry("alpha", text="first"), entry("alpha", text="second")
    commented = f"# Mine\n{first}# A note\n{second}"
    sides = (f"# Old\n{first}{second}", f"# Old\n{first}{second}{entry('beta')}", commented + entry("gamma"))
    merged = merge(CHANGELOG, *(SavedText.of(side.encode(), CHANGELOG) for side in sides)).text
    assert merged.startswith(commented)
    assert [item["config-keys"] for item in yaml.safe_load(merged)[2:]] == [["beta"], ["gamma"]]


def test_fragments_are_planned_once_and_folding_plans_nothing(repo):
    repo.cli("log", "add", "beta", "-m", "In a file", "--fragment")
    repo.write({"perf-changelog.d/z.yaml": "# why\nconfig-keys: alpha\ndescription: Bare\npr-link: auto"})
    assert {name.split("/")[0] for name in repo.planned()} == {"alpha", "beta"}
    repo.commit()
    assert repo.cli("log", "fold").code == 0
    assert (descriptions(repo), repo.planned()) == (["Add alpha", "In a file", "Bare"], [])
    assert "# why" in repo.read(CHANGELOG)
    assert not list(repo.path.glob("perf-changelog.d/*"))
