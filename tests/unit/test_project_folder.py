"""The project folder: `inferencex-e2e/` or the repository's root, for each commit separately."""

from helpers import FOLDER, SETTINGS, inside
from sweepgate.base.git import Git
from sweepgate.config.project import Project
from sweepgate.config.tree import Tree
from sweepgate.launch.checkout import checked_out

FILES = {"configs/runners.yaml": "", "configs/a-master.yaml": "", "benchmarks/a.sh": "a", "benchmarks/b.sh": "b"}


def project_of(repo):
    return Project(Tree(Git(repo.path)))


def move(repo):
    (repo.path / FOLDER).mkdir()
    repo.git("mv", "configs", "benchmarks", FOLDER)


def test_paths_are_from_the_project_folder_in_a_commit_and_in_the_work_tree(empty_repo):
    commit = empty_repo.commit(inside(FILES) | {"README": "", ".github/workflows/a.yml": "on: push"})
    for project in (project_of(empty_repo), project_of(empty_repo).at(commit)):
        tree = project.tree
        assert project.root == empty_repo.path / FOLDER
        assert tree.paths == set(FILES)
        assert project.master_files == ["configs/a-master.yaml"]
        assert tree.read("benchmarks/a.sh") == b"a"
        assert tree.in_repository("benchmarks/a.sh") == f"{FOLDER}/benchmarks/a.sh"

        [workflow] = tree.listing(tree.from_repository(".github/workflows"))
        assert tree.read(workflow) == b"on: push"
        assert tree.in_repository(workflow) == ".github/workflows/a.yml"
        with checked_out(project) as root:
            assert (root / "benchmarks/a.sh").read_text() == "a"
            assert (root / workflow).read_text() == "on: push"


def test_a_folder_of_that_name_without_a_runner_file_is_any_other_folder(empty_repo):
    commit = empty_repo.commit(FILES | inside({"configs/b-master.yaml": ""}))
    assert project_of(empty_repo).root == empty_repo.path
    assert project_of(empty_repo).at(commit).master_files == ["configs/a-master.yaml"]


def test_a_move_changes_only_the_files_whose_content_changed(empty_repo):
    before = empty_repo.commit(FILES | {".github/workflows/a.yml": ""})
    move(empty_repo)
    base = project_of(empty_repo).at(before)
    assert project_of(empty_repo).paths_changed_since(base) == set()

    empty_repo.write(inside({"benchmarks/a.sh": "edited", "benchmarks/c.sh": ""}))
    (empty_repo.path / FOLDER / "benchmarks/b.sh").unlink()
    changed = {"benchmarks/a.sh", "benchmarks/b.sh", "benchmarks/c.sh"}
    assert project_of(empty_repo).paths_changed_since(base) == changed

    after = project_of(empty_repo).at(empty_repo.commit())
    assert after.paths_changed_since(base) == changed
    assert base.paths_changed_since(after) == changed
    empty_repo.git("checkout", "-q", before)
    assert project_of(empty_repo).paths_changed_since(after) == changed


def test_changes_are_named_from_the_project_folder(empty_repo):
    commit = empty_repo.commit(inside(FILES))
    project = project_of(empty_repo)
    empty_repo.write({"benchmarks/elsewhere.sh": ""})
    assert not project.differs_from(commit)
    empty_repo.write(inside({"benchmarks/new.sh": ""}))
    assert project.differs_from(commit)
    assert project.paths_changed_since(project.at(commit)) == {"benchmarks/new.sh"}


def test_settings_that_stayed_under_github_are_still_read(empty_repo):
    commit = empty_repo.commit(inside(FILES))
    assert project_of(empty_repo).settings_file == "configs/sweepgate.yaml"
    empty_repo.write({SETTINGS: "history: kept"})
    project = project_of(empty_repo)
    assert project.settings.history == "kept"
    assert project.paths_changed_since(project.at(commit)) == {project.settings_file}
    assert project.at(empty_repo.commit()).settings.history == "kept"


def test_the_thresholds_are_read_from_where_inferencex_moved_them(empty_repo):
    empty_repo.write(inside(FILES | {"infx/evals/thresholds.yaml": '{"models": {"m": {"gsm8k": 0.5}}}'}))
    assert project_of(empty_repo).settings.accuracy.threshold("m", "gsm8k") == 0.5
