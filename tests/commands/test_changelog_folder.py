"""The changelog as a folder with one file for each pull request, and the fields that came with it."""

import subprocess

import pytest
import yaml

from github_rig import github, sweep
from helpers import CHANGELOG, MASTER, SCRIPT, config, entry, serving, small
from sweepgate.base.findings import faults_of
from sweepgate.changelog.pulls import pull_entry

__all__ = ["github", "sweep"]

FOLDER = "perf-changelog"
MOVED = "inferencex-e2e"
PULLS = "https://github.com/o/r/pull/"
VIDEO = config("clips", scenarios={"video-generation": [{"spec": "a.yaml", "search-space": [{"gpus": 8}]}]})


def text_of(*keys, **fields):
    body = {"config-keys": list(keys), "description": ["Retune"]}
    return yaml.safe_dump(body | {name.replace("_", "-"): value for name, value in fields.items()}, sort_keys=False)


def pull_file(number, *keys, **fields):
    return {f"{FOLDER}/{number}.yaml": text_of(*keys, **fields)}


@pytest.fixture
def repo(repo):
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
def test_a_new_file_that_is_no_valid_entry_is_refused(text, said):
    written = pull_entry("12.yaml", text.encode(), f"{PULLS}12")
    [fault] = faults_of(written.read)
    assert fault.file == "12.yaml" and said in str(fault)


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


def findings_of(repo, *words):
    """Each as its severity, rule and message."""
    found = repo.cli("check", "--format", "json", *words).json
    return [f"{finding['severity']} {finding['rule']}: {finding['message']}" for finding in found]


def on_main(repo, files):
    repo.git("checkout", "-q", "main")
    repo.commit(files)
    repo.git("checkout", "-qB", "pr")


def move_project(repo, *names):
    (repo.path / MOVED).mkdir(exist_ok=True)
    for name in names:
        (repo.path / name).rename(repo.path / MOVED / name.removeprefix(".github/"))


def test_one_push_may_change_a_config_and_then_retire_it(repo):
    first = pull_file(12, "alpha", "beta", "gamma")
    repo.write({MASTER: config("alpha")} | first | pull_file(13, "beta", "gamma", retired=True))
    assert keys_in(plan_of(repo)) == ["alpha"]


def test_video_is_passed_over_unless_the_entry_asks_for_it(repo):
    on_main(repo, {MASTER: config("alpha") + VIDEO})
    repo.write(pull_file(12, "*"))
    done = repo.cli("plan", "--format", "json")
    assert (keys_in(done.json), done.err) == (["alpha"], "")

    repo.write(pull_file(12, "c*"))
    assert "this entry plans nothing" in repo.cli("plan").err

    repo.write(pull_file(12, "alpha", "clips"))
    assert "add `video-generation` to `scenario-type`" in refusal(repo)
    assert [found for found in findings_of(repo) if found.startswith("error scenario-type: clips")]

    repo.write(pull_file(12, "alpha", "clips", scenario_type=["video-generation"]))
    done = repo.cli("plan", "--format", "json")
    assert keys_in(done.json) == []
    assert done.err.count("warning") == 1 and "clips: `video-generation` is not supported" in done.err


def test_append_only_refuses_to_give_an_old_point_another_recipe(repo):
    def served_by(recipe, concs):
        return {MASTER: config("alpha", f"tp: 8, conc-list: {concs}, srt-recipe: {recipe}", srt_recipe_dir="m")}

    on_main(repo, served_by("a.yaml", [4]))
    repo.commit(served_by("a.yaml", [4, 8]) | pull_file(12, "alpha", append_only=True))
    assert repo.planned() == ["alpha/8k1k/tp8/c8"]
    repo.write(served_by("b.yaml", [4, 8]))
    assert "the existing point alpha/8k1k/tp8/c4 changed" in refusal(repo)


def test_a_merged_file_stays_as_it_is(repo):
    merged = repo.path / FOLDER / "5.yaml"
    merged.write_bytes(text_of("beta").replace("\n", "\r\n").encode())
    assert plan_of(repo)["entries"] == []

    merged.write_text("# A note\n" + text_of("beta"))
    assert "5.yaml belongs to a merged pull request, and was edited" in refusal(repo)
    assert plan_of(repo, "--allow-rewrite")["entries"] == []

    repo.commit(pull_file(5, "alpha"))
    assert "was edited" in refusal(repo, "--head-ref", "HEAD")
    assert keys_in(plan_of(repo, "--allow-rewrite")) == ["alpha"]
    assert findings_of(repo, "--pr", 12, "--allow-rewrite") == []

    merged.rename(merged.with_name("12.yaml"))
    assert "5.yaml belongs to a merged pull request, and was renamed or deleted" in refusal(repo)


STRAYS = [
    *(f"{FOLDER}/{name}" for name in ("12.yml", "12.YAML", "12.yaml.txt", "12", "12.md", "012.yaml", "0.yaml")),
    *(f"{FOLDER}/{name}" for name in ("new.yaml", ".12.yaml", "12.yaml ", "١٢.yaml", "2026/12.yaml", "12.yaml.bak")),
    *("perf-changelog.yml", "perf_changelog.yaml", "perf-changelog.yaml.txt", "perf-changelog-12.yaml"),
    *("perf-changelogs/12.yaml", "perf-changelog.d/12.txt", "perf-changelog.d/old/a.yaml"),
    *(f"{MOVED}/{CHANGELOG}", f"{MOVED}/{FOLDER}/12.yaml", f".github/configs/{FOLDER}/12.yaml"),
]


def test_new_files_that_are_not_read_are_refused_and_old_ones_block_nothing(repo):
    repo.write(dict.fromkeys(STRAYS, text_of("alpha")))
    uncommitted = refusal(repo)
    repo.commit()
    checked = "\n".join(findings_of(repo, "--base-ref", "main"))
    for said in (uncommitted, refusal(repo, "--head-ref", "HEAD"), repo.cli("run", "--dry-run").err):
        assert [path for path in STRAYS if f"error: this change adds {path}, " not in said] == []
    assert checked.count("error unread-changelog") == len(STRAYS) == len(checked.splitlines())

    repo.git("branch", "-f", "main")
    repo.write(pull_file(13, "beta"))
    assert keys_in(plan_of(repo)) == ["beta"]
    assert {found.partition(":")[0] for found in findings_of(repo)} == {"warning unread-changelog"}

    repo.write({"perf-changelog.yml": text_of("beta")})
    assert "this change edits perf-changelog.yml" in refusal(repo)


def test_notes_samples_and_backups_are_no_entries(repo):
    names = [f"{FOLDER}/{name}" for name in ("README.txt", ".gitkeep", "AGENTS.md", "5.yaml~", ".5.yaml.swp")]
    names += [f"{CHANGELOG}.orig", "perf-changelog.md", f"tests/data/{FOLDER}/12.yaml", "utils/perf_changelog.py"]
    repo.write(dict.fromkeys(names, "x\n"))
    assert findings_of(repo) == []


def test_what_may_be_a_second_changelog_is_only_warned_of(repo):
    repo.write({"perf-changelog-nightly.yaml": entry("alpha")})
    done = repo.cli("plan")
    assert done.code == 0 and "adds perf-changelog-nightly.yaml, which is not read" in done.err


def test_a_file_that_git_ignores_is_named(repo):
    repo.write({".gitignore": "12.*\n"} | pull_file(12, "alpha"))
    done = repo.cli("plan", "--format", "json")
    assert keys_in(done.json) == ["alpha"] and f"git ignores {FOLDER}/12.yaml" in done.err
    repo.write({f"{FOLDER}/12.yml": text_of("alpha")})
    assert "12.yml" in refusal(repo)


@pytest.mark.parametrize("first", [(), (CHANGELOG, FOLDER), (".github/configs", "benchmarks")])
def test_a_move_of_the_project_has_no_new_entries_even_in_two_steps(repo, first):
    on_main(repo, {f"{FOLDER}/4.yml": text_of("alpha")})
    rest = [name for name in (CHANGELOG, FOLDER, ".github/configs", "benchmarks") if name not in first]
    for names in filter(None, (first, rest)):
        move_project(repo, *names)
        assert plan_of(repo)["entries"] == []
        repo.commit()
        assert plan_of(repo, "--head-ref", "HEAD")["entries"] == []
        repo.git("branch", "-f", "main")

    repo.write({f"{MOVED}/{FOLDER}/12.yaml": text_of("alpha")})
    assert keys_in(plan_of(repo)) == ["alpha"]
    repo.write(pull_file(13, "beta"))
    assert f"An entry is the file {MOVED}/{FOLDER}/N.yaml" in refusal(repo)


def test_the_number_of_files_changes_no_number_of_git_processes(repo, monkeypatch):
    started = []
    start = subprocess.Popen.__init__
    monkeypatch.setattr(subprocess.Popen, "__init__", lambda *args, **more: started.append(1) or start(*args, **more))

    def processes(first, number):
        numbers = range(first, first + number)
        on_main(repo, {f"{FOLDER}/{old}.yaml": "never: [read\n" for old in numbers})
        repo.commit({f"{FOLDER}/{new + 500}.yaml": text_of("alpha") for new in numbers})
        started.clear()
        assert len(plan_of(repo, "--head-ref", "HEAD")["entries"]) == number
        return len(started)

    assert processes(10, 1) == processes(100, 40)


def test_check_wants_the_pull_requests_number_and_fix_renames(repo):
    repo.write(pull_file(11, "alpha"))
    assert findings_of(repo) == []
    assert findings_of(repo, "--pr", 12) == ["error pr-link: the file is named after pull request 11, and this is 12"]

    done = repo.cli("check", "--pr", 12, "--fix")
    assert done.code == 0 and f"renamed to {FOLDER}/12.yaml" in done.err
    assert repo.read(f"{FOLDER}/12.yaml") == text_of("alpha")

    # Neither a merged file nor another new one is written over.
    repo.write(pull_file(11, "beta"))
    assert repo.cli("check", "--pr", 12, "--fix").code == 1
    (repo.path / FOLDER / "11.yaml").unlink()
    done = repo.cli("check", "--pr", 5, "--fix")
    assert done.code == 1 and "Move this one into perf-changelog.d/" in done.out
    assert (repo.read(f"{FOLDER}/5.yaml"), repo.read(f"{FOLDER}/12.yaml")) == (text_of("beta"), text_of("alpha"))


def test_a_merge_of_upstream_brings_the_entries_of_other_pull_requests(repo):
    theirs = pull_file(501, "alpha", append_only=True) | pull_file(502, "beta")
    repo.branch(theirs, add=entry("alpha", link=f"{PULLS}500"))
    assert "`allow-rewrite`" in repo.cli("check", "--pr", 7).out

    done = repo.cli("check", "--pr", 7, "--allow-rewrite", "--fix")
    assert (done.code, repo.git("status", "--porcelain")) == (0, "")
    assert "measured whole" in done.out
    assert keys_in(plan_of(repo)) == ["alpha", "beta"]

    # The fork's own entry still needs its name.
    repo.write(pull_file("draft-a", "alpha"))
    assert repo.cli("check", "--pr", 7, "--allow-rewrite").code == 1


def test_an_entry_for_a_config_that_another_retires_hides_no_unlisted_change(repo):
    repo.write({MASTER: config("alpha", "tp: 4, conc-list: [4]")})
    repo.write(pull_file(12, "beta") | pull_file(13, "beta", retired=True))
    assert [found for found in findings_of(repo) if found.startswith("error unlisted-change: alpha")]
    assert repo.cli("log", "add", "--pr", 14).code == 0
    assert findings_of(repo) == []


def test_options_for_an_entry_that_is_not_written_are_not_passed_over(repo):
    repo.write(pull_file(12, "alpha"))
    assert "options were not applied" in repo.cli("log", "add", "--no-evals").err


@pytest.mark.parametrize("edited", ["config", "recipe"])
def test_check_and_log_add_name_a_video_config_and_a_change_to_it(repo, edited):
    recipe = "benchmarks/single_node/srt-slurm-recipes/v/clips.yaml"
    item = {"spec": "a.yaml", "search-space": [{"gpus": 8, "srt-recipe": "clips.yaml:base"}]}
    master = config("alpha") + config("clips", srt_recipe_dir="v", scenarios={"video-generation": [item]})
    on_main(repo, {MASTER: master, recipe: "base: {name: a}\n"})
    assert findings_of(repo) == ["warning unsupported: clips: `video-generation` is not supported, so it is not run"]

    repo.write({MASTER: master.replace("a.yaml", "b.yaml")} if edited == "config" else {recipe: "base: {}\n"})
    done = repo.cli("check")
    assert done.code == 0 and "clips changed" in done.out
    assert "affects no config" not in repo.cli("plan", "--affected").err
    assert "--scenario-type video-generation" in repo.cli("log", "add", "--pr", 12).err
    repo.cli("log", "add", "--pr", 12, "--scenario-type", "video-generation")
    assert yaml.safe_load(repo.read(f"{FOLDER}/12.yaml"))["config-keys"] == ["clips"]
    assert len(findings_of(repo)) == 1


def test_an_old_fault_does_not_excuse_the_same_in_a_new_file(repo):
    on_main(repo, {f"{FOLDER}/6.yaml": ""})
    repo.write({f"{FOLDER}/12.yaml": ""})
    assert findings_of(repo, "--base-ref", "main") == ["error schema: this file holds no entry"]
    assert f"{FOLDER}/12.yaml:1: error: this file holds no entry" in refusal(repo)


def test_without_a_base_every_file_is_checked(repo):
    repo.commit({f"{FOLDER}/12.yaml": ""})
    repo.git("branch", "-D", "main")
    assert findings_of(repo) == ["warning schema: this file holds no entry"]
    assert "12.yaml:1: warning" in repo.script("matrix_logic/validation.py").err


def test_a_deleted_config_must_be_retired_only_where_there_is_such_a_folder(repo):
    repo.write({MASTER: config("alpha")})
    assert findings_of(repo) == ["error unlisted-change: beta was deleted, and no new changelog entry retires it"]
    repo.write(pull_file(12, "beta", retired=True))
    assert findings_of(repo, "--pr", 12) == []
    assert "note: the new entries retire beta" in repo.cli("run", "--dry-run").err

    repo.git("rm", "-rq", FOLDER)
    (repo.path / FOLDER / "12.yaml").unlink()
    assert findings_of(repo, "--allow-rewrite") == []


def test_an_entry_must_cover_the_scenario_that_changed(repo):
    agentic = "    agentic-coding:\n    - search-space:\n      - { tp: 8, conc-list: [4] }\n"
    on_main(repo, {MASTER: config("alpha") + agentic})
    repo.write({MASTER: config("alpha", "tp: 8, conc-list: [4, 8, 16, 32]") + agentic})

    def unlisted(scenario):
        repo.write(pull_file(12, "alpha", scenario_type=[scenario]))
        return [found for found in findings_of(repo) if "unlisted-change" in found]

    assert unlisted("fixed-seq-len") == []
    [found] = unlisted("agentic-coding")
    assert found.startswith("error") and "`scenario-type` leaves out fixed-seq-len" in found


def test_log_add_writes_a_draft_and_then_adds_to_it(repo):
    frozen = repo.read(CHANGELOG)
    repo.write({MASTER: config("alpha")})
    done = repo.cli("log", "add")
    [draft] = (repo.path / FOLDER).glob("draft-*.yaml")
    assert "sweepgate check --fix --pr" in done.err
    assert yaml.safe_load(draft.read_text()) == {
        "config-keys": ["beta"],
        "retired": True,
        "description": ["Retire beta"],
    }
    assert findings_of(repo) == ["warning pr-link: the file is not yet named after its pull request"]
    assert findings_of(repo, "--pr", 12) == ["error pr-link: the file is not yet named after its pull request"]
    assert "Nothing to add" in repo.cli("log", "add").err

    draft.write_text("# Why\n" + draft.read_text())
    repo.write({MASTER: config("alpha", image="example/server:v2")})
    assert repo.cli("log", "add", "--pr", 12, "-m", "New image", "--no-evals").code == 0
    assert not draft.exists() and repo.read(f"{FOLDER}/12.yaml").startswith("# Why\n")
    assert yaml.safe_load(repo.read(f"{FOLDER}/12.yaml")) == {
        "config-keys": ["alpha"],
        "retired-keys": ["beta"],
        "no-evals": True,
        "description": ["Retire beta", "New image"],
    }
    assert (findings_of(repo, "--pr", 12), repo.read(CHANGELOG)) == ([], frozen)


@pytest.mark.parametrize(
    ("own", "words", "said"),
    [
        (None, ["alpha", "--pr", 5], "belongs to a merged pull request"),
        (None, ["alpha", "--retired"], "alpha is retired, and still in"),
        (None, ["alpha", "--retired", "--no-evals"], "cannot be combined"),
        (text_of("beta"), ["alpha", "--no-evals"], "has another `no-evals`"),
        (text_of("beta") + "# Why\n", ["alpha"], "has comments"),
    ],
)
def test_log_add_writes_nothing_that_is_wrong_or_loses_anything(repo, own, words, said):
    repo.commit({f"{FOLDER}/12.yaml": own} if own else {})
    done = repo.cli("log", "add", *words, "-m", "Again")
    assert done.code == 2 and said in done.err
    assert repo.git("status", "--short") == ""


def test_log_add_has_the_new_fields_for_the_one_file_too(repo):
    on_main(repo, {MASTER: config("alpha") + config("beta") + VIDEO})
    repo.git("rm", "-rq", FOLDER)
    repo.git("branch", "-f", "main", repo.commit())
    repo.write({MASTER: config("alpha") + VIDEO})
    assert "Nothing to add" in repo.cli("log", "add").err
    repo.cli("log", "add", "*", "-m", "Again", "--retired-key", "b*", "--scenario-type", "fixed-seq-len")
    assert yaml.safe_load(repo.read(CHANGELOG))[-1] == {
        "config-keys": ["alpha"],
        "retired-keys": ["beta"],
        "scenario-type": ["fixed-seq-len"],
        "description": ["Again"],
        "pr-link": "auto",
    }


def test_log_list_shows_every_form_and_finds_retired_keys(repo):
    repo.write(pull_file(12, "alpha", retired_keys=["gamma"]))
    listed = repo.cli("log", "list", "--format", "json").json
    assert [found["pr-link"].rpartition("/")[2] for found in listed] == ["1", "5", "12"]
    table = repo.cli("log", "list", "gamma").out
    assert "gamma (retired)" in table and "beta" not in table


def test_the_matrix_script_has_the_new_fields_only_beside_such_a_folder(repo):
    repo.commit({MASTER: config("alpha")} | pull_file(12, "beta", retired=True))
    matrix = repo.changelog_matrix().json
    [metadata] = matrix["changelog_metadata"]["entries"]
    assert (metadata["retired"], metadata["no-evals"], metadata["pr-link"]) == (True, False, f"{PULLS}12")
    assert not any(matrix["single_node"].values())

    repo.git("rm", "-rq", FOLDER)
    repo.branch(add=entry("alpha"))
    [metadata] = repo.changelog_matrix("--allow-rewrite").json["changelog_metadata"]["entries"]
    assert "retired" not in metadata and "no-evals" not in metadata


def test_the_matrix_script_needs_no_frozen_file_and_warns_of_an_uncommitted_entry(repo):
    repo.git("rm", "-q", CHANGELOG)
    repo.git("branch", "-f", "main", repo.commit())
    repo.commit(pull_file(12, "alpha"))
    repo.write(pull_file(12, "beta"))
    done = repo.changelog_matrix()
    assert [found["pr-link"] for found in done.json["changelog_metadata"]["entries"]] == ["#12"]
    assert f"{FOLDER}/12.yaml: warning: the working tree differs" in done.err


def test_a_new_entry_is_no_change_to_a_script_that_names_it(repo):
    on_main(repo, {SCRIPT: serving(before=f"cat {FOLDER}/12.yaml")})
    repo.write(pull_file(12, "alpha"))
    assert plan_of(repo, "--affected")["jobs"] == []


def test_the_log_verbs_work_in_a_moved_project(repo):
    move_project(repo, CHANGELOG, FOLDER, ".github/configs", "benchmarks")
    repo.git("branch", "-f", "main", repo.commit())
    frozen = f"{MOVED}/{CHANGELOG}"
    before = repo.read(frozen)
    repo.commit({frozen: before + entry("alpha")})
    repo.git("checkout", "-q", "main")
    repo.commit({frozen: before + entry("beta", text="Other", link="auto")})
    repo.git("checkout", "-q", "pr")
    repo.git("merge", "main", check=False)
    assert repo.cli("log", "resolve").code == 0
    repo.git("commit", "-qm", "Merge")
    assert keys_in(plan_of(repo)) == ["alpha"]

    assert repo.cli("log", "add", "beta", "-m", "Again", "--fragment").code == 0
    assert f"Folded 1 file into {frozen}" in repo.cli("log", "fold").err
    assert f"to {MOVED}/{FOLDER}/12.yaml" in repo.cli("log", "add", "beta", "-m", "More", "--pr", 12).err
    assert repo.cli("log", "list", "--format", "json").json[-1]["file"] == f"{MOVED}/{FOLDER}/12.yaml"


def test_on_github_a_retirement_passes_and_a_merge_selects_only_its_own_files(sweep):
    repo = sweep.repo
    repo.git("reset", "-q", "--hard", "origin/main")
    repo.commit({MASTER: small("alpha")} | pull_file(7, "beta", retired=True))
    sweep.pull()
    assert sweep.plan() == {}
    assert sweep.finish()[1] == "success"

    repo.commit({f"{FOLDER}/7.yml": text_of("alpha")})
    sweep.pull()
    sweep.plan()
    assert sweep.finish()[1] == "failure" and "7.yml" in str(sweep.planned("decision")["findings"])

    # A queue merges two pull requests in one push, of which one is squashed.
    repo.git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.commit(pull_file(8, "alpha", no_evals=True))
    repo.git("checkout", "-qb", "other", "HEAD~1")
    repo.commit(pull_file(9, "alpha"))
    repo.git("merge", "-q", "--no-edit", "pr")
    sweep.set("GITHUB_REPOSITORY", "o/r")
    sweep.push()
    assert list(sweep.plan()) == ["1"]
    assert [found["pr-link"] for found in sweep.planned("plan")["entries"]] == [f"{PULLS}8", f"{PULLS}9"]
