"""A repository's files, through git and without it."""

from decimal import Decimal

import pytest

from helpers import MASTER, SETTINGS, Repo
from sweepgate.base.findings import InputError
from sweepgate.base.git import Git
from sweepgate.config.project import Project, fragment_folder
from sweepgate.config.tree import Tree


def project_of(repo):
    return Project(Tree(Git(repo.path)))


def test_fragments_are_in_a_folder_named_after_the_changelog():
    assert fragment_folder("logs/perf.v2.yaml") == "logs/perf.v2.d"
    assert fragment_folder("CHANGES") == "CHANGES.d"


def test_the_configs_folder_is_used_only_if_it_holds_a_master_file(tmp_path):
    folder = Repo(tmp_path)
    folder.write({MASTER: "", "configs/sweepgate.yaml": "", "configs/old/a-master.yaml": ""})
    assert project_of(folder).master_files == [MASTER]
    assert project_of(folder).settings_file == SETTINGS

    folder.write({"configs/b-master.yaml": "", "configs/a-master.yaml": ""})
    assert project_of(folder).master_files == ["configs/a-master.yaml", "configs/b-master.yaml"]
    assert project_of(folder).settings_file == "configs/sweepgate.yaml"


def test_inferencex_thresholds_apply_unless_the_settings_have_their_own(empty_repo):
    empty_repo.write({"utils/evals/thresholds.json": '{"gsm8k": 0.6}'})
    assert project_of(empty_repo).settings.accuracy.threshold("m", "gsm8k") == Decimal("0.6")
    empty_repo.write({SETTINGS: "accuracy: {tolerance: 0.01}"})
    assert project_of(empty_repo).settings.accuracy.threshold("m", "gsm8k") == Decimal("0.90")


def test_a_commit_is_read_whatever_the_work_tree_holds(empty_repo):
    (empty_repo.path / "link").symlink_to("folder/é b")
    commit = empty_repo.commit({"folder/é b": "one\ntwo\n", "empty": ""}, message="Subject\n\nBody")
    empty_repo.write({"folder/é b": "edited"})

    git = Git(empty_repo.path)
    assert git.read(commit, "link") == b"one\ntwo\n"
    assert git.read(commit, "link", most=3) == b"one"
    assert git.read(commit, "folder") is None
    assert git.read(commit, "absent") is None
    with git.reading() as read:
        assert read("0" * 40) is None
        contents = {path: read(content_id) for path, content_id in git.files(commit).items()}
    assert contents == {"empty": b"", "folder/é b": b"one\ntwo\n", "link": "folder/é b".encode()}
    assert git.message(commit) == "Subject\n\nBody"


def test_only_edits_and_new_scripts_or_configs_make_the_work_tree_differ(empty_repo):
    commit = empty_repo.commit({"README": "old"})
    project = project_of(empty_repo)
    empty_repo.write({"notes.txt": ""})
    assert not project.differs_from(commit)
    assert project.differs_from(None)

    empty_repo.write({"README": "new"})
    assert project.differs_from(commit)
    assert project.paths_changed_since(project.at(commit)) == {"README", "notes.txt"}

    empty_repo.write({"README": "old", "benchmarks/new.sh": ""})
    assert project.differs_from(commit)


def test_before_the_first_commit_everything_is_new(empty_repo):
    empty_repo.write({MASTER: ""})
    assert project_of(empty_repo).fork_point().tree.paths == frozenset()


@pytest.mark.parametrize(("ref", "remedy"), [("0" * 40, "first push"), ("mian", "Did you mean `main`"), ("", "Fetch")])
def test_an_unknown_ref_gets_its_likeliest_cause(empty_repo, ref, remedy):
    empty_repo.commit()
    with pytest.raises(InputError, match=remedy):
        Git(empty_repo.path).commit(ref)
