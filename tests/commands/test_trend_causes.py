"""The commits, changelog entries and commands that `history trends` and the report give for a trend."""

import json
import shlex

import pytest

from helpers import CHANGELOG, FOLDER, Repo, entry
from made_up import measurement, run
from sweepgate.results.history import History
from sweepgate.results.runs import Details
from sweepgate.results.stores import Folder

CURVE = "alpha/1k1k/tp8"
LINK = "https://github.com/o/r/pull/7"
PULL_FILE = "config-keys: [alpha]\ndescription: [Halve the batch]\n"


def store_step(repo, good, bad, *, after=80, curve=CURVE, **of_first_bad):
    """Three runs at each commit, in the history folder `stored` beside the repository."""
    history = History(Folder(repo.path.parent / "stored"))
    for night in range(6):
        level, commit, image = (100, good, "v1") if night < 3 else (after, bad, "v2")
        point = measurement(curve, 4, throughput=level + night % 3 / 100, details=Details(image=image))
        history.add(run(point, on=night, commit=commit, **of_first_bad if night == 3 else {}))


def trends(repo, *words):
    return repo.cli("history", "trends", "--history", "../stored", *words)


def the_step(repo):
    [step] = trends(repo, "--format", "json").json
    return step


def add_entry(repo, text):
    return repo.commit({CHANGELOG: repo.read(CHANGELOG) + text}, "Add an entry")


def test_a_step_has_its_levels_commits_entries_and_bisect(repo):
    good = repo.git("rev-parse", "HEAD")
    other = add_entry(repo, entry("beta", text="Not about alpha"))
    bad = add_entry(repo, entry("al*", text="Halve the batch"))
    add_entry(repo, entry("alpha", text="Too late"))
    store_step(repo, good, bad)

    step = the_step(repo)
    assert (step["before"], step["after"]) == pytest.approx((100.01, 80.01))
    assert [commit["id"] for commit in step["commits"]] == [other, bad]
    assert step["entries"] == [{"description": ["Halve the batch"], "link": LINK, "source": "git"}]
    assert step["differences"] == ["image: v1, then v2"]
    command = f"sweepgate bisect {CURVE}/c4 --by throughput --good {good[:12]} --bad {bad[:12]}"
    assert (step["command"], step["notes"]) == (command, [])

    shown = trends(repo).out
    for words in ("100.0", "80.0", f"Halve the batch ({LINK})", f"{bad[:12]} Add an entry", command):
        assert words in shown
    assert "Halve the batch" in trends(repo, "--format", "markdown").out


@pytest.mark.parametrize(
    ("moves", "file", "link"),
    [
        (False, "perf-changelog/12.yaml", "https://github.com/o/r/pull/12"),
        (True, f"{FOLDER}/perf-changelog/12.yaml", "https://github.com/o/r/pull/12"),
        (True, f"{FOLDER}/perf-changelog.d/a.yaml", LINK),
    ],
)
def test_entries_are_found_in_every_form_and_across_a_move(repo, moves, file, link):
    good = repo.commit({"perf-changelog/3.yaml": "config-keys: [alpha]\ndescription: [An old one]\n"})
    if moves:
        repo.move_into_folder("perf-changelog")
    bad = repo.commit({file: PULL_FILE + (f"pr-link: {LINK}\n" if ".d/" in file else "")})
    store_step(repo, good, bad)
    assert the_step(repo)["entries"] == [{"description": ["Halve the batch"], "link": link, "source": "git"}]


@pytest.mark.parametrize(
    ("added", "note"),
    [
        (entry("beta"), "No changelog entry between these commits names alpha."),
        ("- config-keys: [alpha]\n", "1 new entry of the changelog cannot be read"),
        ("- [", "The changelog cannot be read"),
    ],
)
def test_the_lack_of_an_entry_is_said(repo, added, note):
    store_step(repo, repo.git("rev-parse", "HEAD"), add_entry(repo, added))
    assert the_step(repo)["entries"] == []
    assert note in trends(repo).out


def test_a_shallow_clone_falls_back_on_what_history_stores(repo):
    good = repo.git("rev-parse", "HEAD")
    bad = add_entry(repo, entry("alpha"))
    store_step(repo, good, bad, descriptions=("As it was stored",), pr_link=LINK)
    repo.git("clone", "-q", "--depth", "1", f"file://{repo.path}", "../shallow")

    step = the_step(Repo(repo.path.parent / "shallow"))
    assert step["entries"] == [{"description": ["As it was stored"], "link": LINK, "source": "history"}]
    [note] = step["notes"]
    assert good[:12] in note
    assert "git fetch --unshallow" in note
    assert step["commits"] is None


def test_no_bisect_is_offered_where_it_cannot_work(repo):
    first = repo.git("rev-parse", "HEAD")
    second = repo.commit()
    cases = {
        "same commit": (first, first),
        "not an ancestor": (second, first),
        "name no commit": (None, None),
    }
    for words, (good, bad) in cases.items():
        store_step(repo, good, bad, curve=f"{words.replace(' ', '-')}/1k1k/tp8")
    steps = {step["id"].partition("/")[0]: step for step in trends(repo, "--format", "json").json}
    for words in cases:
        step = steps[words.replace(" ", "-")]
        assert step["command"] is None
        assert words in " ".join(step["notes"])


def test_a_gain_gets_the_ab_that_confirms_it_and_uncommitted_edits_are_said(repo):
    good = repo.git("rev-parse", "HEAD")
    better = add_entry(repo, entry("alpha"))
    store_step(repo, good, better, after=120, dirty=True)
    step = the_step(repo)
    words = ["sweepgate", "ab", f"{CURVE}/c4", "--base-ref", good[:12], "--head-ref", better[:12]]
    assert shlex.split(step["command"]) == words
    assert "uncommitted edits" in step["notes"][0]


def test_the_markdown_report_has_the_trends_and_says_when_git_cannot_follow_them(repo):
    row = {"hw": "lab", "model": "org/m", "framework": "vllm", "precision": "fp8", "tp": 8, "conc": 4}
    repo.write({"head.json": json.dumps([row | {"isl": 1024, "osl": 1024, "tput_per_gpu": 80.5}])})
    store_step(repo, "a" * 40, "b" * 40, descriptions=("As it was stored",))
    shown = repo.cli("report", "head.json", "--history", "../stored", "--format", "markdown").out
    for words in ("As it was stored", f"--good {'a' * 12}", "1 trend whose commits git cannot follow"):
        assert words in shown
