"""The changelog as a folder with one file for each pull request, and the fields that came with it."""

import pytest
import yaml

from helpers import MASTER, config, entry

FOLDER = "perf-changelog"


def text_of(*keys, **fields):
    body = {"config-keys": list(keys), "description": ["Retune"]}
    return yaml.safe_dump(body | {name.replace("_", "-"): value for name, value in fields.items()}, sort_keys=False)


def pull_file(number, *keys, **fields):
    return {f"{FOLDER}/{number}.yaml": text_of(*keys, **fields)}


@pytest.fixture
def repo(repo, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    repo.commit({f"{FOLDER}/README.md": "One file for each pull request.\n"} | pull_file(5, "beta"))
    repo.git("checkout", "-qb", "pr")
    return repo


def plan_of(repo, *words):
    done = repo.cli("plan", "--format", "json", *words)
    assert done.code == 0, done.err
    return done.json


def keys_in(plan, kind="points"):
    return [job["config-key"] for job in plan["jobs"] if job[kind]]


def refusal(repo, *words):
    done = repo.cli("plan", *words)
    assert done.code == 2, done.out
    return done.err


def test_a_new_file_selects_its_configs_and_gets_its_link_from_its_name(repo):
    repo.write(pull_file(12, "alpha"))
    uncommitted = plan_of(repo)
    repo.commit()
    for plan in (uncommitted, plan_of(repo, "--head-ref", "HEAD")):
        assert keys_in(plan) == keys_in(plan, "evals") == ["alpha"]
        assert [found["pr-link"] for found in plan["entries"]] == ["https://github.com/o/r/pull/12"]


def test_appended_entries_come_first_and_then_the_files_by_number(repo):
    repo.branch(pull_file(100, "alpha") | pull_file(99, "beta"), add=entry("alpha", link="auto"))
    links = [found["pr-link"] for found in plan_of(repo)["entries"]]
    assert links == ["auto", "https://github.com/o/r/pull/99", "https://github.com/o/r/pull/100"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "holds no entry"),
        (entry("alpha"), "found a list"),
        ("alpha\n", "one mapping"),
        ("config-keys: [alpha\n", "[yaml]"),
        (text_of("alpha", pr_link="auto"), "follows from the file's name"),
        (text_of("alpha", no_evals=True, all_evals=True), "no-evals: cannot be combined with `all-evals`"),
        (text_of("alpha", retired=True, no_evals=True), "retired: cannot be combined with `no-evals`"),
        (text_of("alpha", retired=True, retired_keys=["beta"]), "cannot be combined with `retired-keys`"),
        (text_of("alpha", retired_keys=[]), "the list is empty"),
    ],
)
def test_a_new_file_that_is_no_valid_entry_is_refused(repo, text, said):
    repo.write({f"{FOLDER}/12.yaml": text})
    message = refusal(repo)
    assert f"{FOLDER}/12.yaml:" in message and said in message


def test_no_evals_leaves_them_to_another_entry(repo):
    repo.write(pull_file(12, "alpha", "beta", no_evals=True) | pull_file(13, "beta", evals_only=True))
    plan = plan_of(repo)
    assert (keys_in(plan), keys_in(plan, "evals")) == (["alpha", "beta"], ["beta"])
    assert "`no-evals` cannot be combined with" in refusal(repo, "--all-evals")


def test_a_retired_config_runs_nothing(repo):
    repo.write({MASTER: config("alpha")} | pull_file(12, "b*", retired=True))
    plan = plan_of(repo)
    assert (plan["jobs"], len(plan["entries"])) == ([], 1)
    assert "`retired` cannot be combined with" in refusal(repo, "--evals-only")


@pytest.mark.parametrize(
    ("retired", "said"),
    [("alpha", "alpha is retired, and still in"), ("*a", "alpha is retired"), ("betta", "Did you mean `beta`?")],
)
def test_a_retired_key_is_in_the_base_and_not_in_the_head(repo, retired, said):
    repo.write({MASTER: config("alpha")} | pull_file(12, "alpha", retired_keys=[retired]))
    assert said in refusal(repo)
    done = repo.cli("check")
    assert done.code == 1 and said in done.out
