"""Sets a repository up: decides which files it gets, and writes those that it lacks."""

from dataclasses import dataclass, field

from sweepgate.adopt.branch import TEMPLATE_BRANCH
from sweepgate.adopt.copies import Record, content_id, path_of, read_record, required_copies, write_copy, write_record
from sweepgate.adopt.launchers.draft import launch_draft
from sweepgate.adopt.left_behind import left_behind
from sweepgate.adopt.source import SOURCE_FILE, source_files
from sweepgate.adopt.superseded import superseded_scripts, superseded_workflows
from sweepgate.adopt.templates import (
    DROP_IN_SCRIPTS,
    EXAMPLE_MASTER,
    EXAMPLE_RUNNERS,
    EXAMPLE_SCRIPT,
    EXAMPLE_SETTINGS,
    REQUIRED_FILES,
    template,
)
from sweepgate.base.findings import Finding, usage_error
from sweepgate.config.project import CHANGELOG, Project
from sweepgate.config.tree import read_file

_EXAMPLE_KEY = "smollm2-fp32-cpu-transformers"
# It has no entry, because the first push would then wait a day for a runner that nobody has registered yet.
_EMPTY_CHANGELOG = b"# What to measure, and why. `sweepgate log add` appends an entry.\n"


@dataclass
class Adoption:
    """What became of each file, by its path in the repository."""

    written: list[str] = field(default_factory=list)
    # They were there already, and are untouched.
    kept: list[str] = field(default_factory=list)
    # Those of `kept` that a sweep depends on, and that are not as sweepgate ships them.
    differing: list[str] = field(default_factory=list)
    # InferenceX's workflows and scripts that ours take the place of.
    superseded: list[str] = field(default_factory=list)
    # A warning for each file that stays, and depends on one of those.
    left_behind: list[Finding] = field(default_factory=list)


def adopt(project: Project, source: str | None, branch: str = TEMPLATE_BRANCH, *, replace: bool = False) -> Adoption:
    """Give a repository the files that it lacks.

    Its workflows will sweep the pushes to `branch`, and install sweepgate from `source`, or else this very one.
    No file is overwritten, so running this again is safe. Only `replace` removes any: the superseded workflows go,
    and the superseded scripts are swapped for the drop-in ones.
    """
    record = read_record(project.git.root)
    files = _wanted_files(project, source, branch)
    old_scripts = superseded_scripts(project)
    old_workflows = superseded_workflows(project)
    adoption = Adoption(superseded=old_workflows + [path_of(name, project.tree) for name in old_scripts])
    adoption.left_behind = left_behind(project, old_workflows, old_scripts)

    if replace and adoption.superseded:
        _require_committed(project, adoption.superseded)
        for name in adoption.superseded:
            (project.git.root / name).unlink()
        for name in old_scripts:
            files[name] = template(name)

    written = {}
    for name, content in files.items():
        path = path_of(name, project.tree)
        file = project.git.root / path
        # A link that leads nowhere is the user's too.
        if file.exists() or file.is_symlink():
            adoption.kept.append(path)
            if name in REQUIRED_FILES and read_file(file) != content:
                adoption.differing.append(path)
        else:
            write_copy(file, content)
            adoption.written.append(path)
            written[name] = content

    _record_copies(project, record, written, source, branch)
    return adoption


def _record_copies(
    project: Project, record: Record, written: dict[str, bytes], source: str | None, branch: str
) -> None:
    content_ids = dict(record.files)
    for name, content in written.items():
        if name in (*REQUIRED_FILES, *DROP_IN_SCRIPTS):
            content_ids[name] = content_id(content)
    changes: dict[str, object] = {"files": content_ids}
    if not record.files:
        changes["default_branch"] = branch
    if SOURCE_FILE in written:
        changes["source"] = "" if source else written[SOURCE_FILE].decode().strip()
    if written:
        write_record(project.git.root, record.model_copy(update=changes))


def _wanted_files(project: Project, source: str | None, branch: str) -> dict[str, bytes]:
    """The content of each file that the repository should have, by the name that `path_of` takes."""
    files = required_copies(branch)
    files[EXAMPLE_SCRIPT] = template(EXAMPLE_SCRIPT)
    # A source that is there stays, and then needs no wheel beside it.
    own_source = read_file(project.git.root / SOURCE_FILE)
    files |= source_files(source) if own_source is None else {SOURCE_FILE: own_source}
    files[_settings_path(project)] = template(EXAMPLE_SETTINGS)
    files |= launch_draft(project)

    example_master = f"{project.config_folder}/cpu-master.yaml"
    has_own_configs = any(path != example_master for path in project.master_files)
    if has_own_configs:
        # The example must not join a fork's own sweeps unasked.
        files[f"{example_master}.example"] = _example_config()
    else:
        files[example_master] = _example_config()
        files[project.runners_file] = template(EXAMPLE_RUNNERS)
        files[CHANGELOG] = _EMPTY_CHANGELOG
    return files


def _settings_path(project: Project) -> str:
    """Where the settings are, or else beside the configs."""
    if project.settings_file in project.tree.paths_with_github:
        return project.settings_file
    return f"{project.config_folder}/sweepgate.yaml"


def _example_config() -> bytes:
    """One config out of sweepgate's own master file, in which blank lines part them."""
    master = template(EXAMPLE_MASTER)
    for block in master.split(b"\n\n"):
        if block.startswith(_EXAMPLE_KEY.encode()):
            return block.rstrip() + b"\n"
    raise AssertionError(f"the shipped cpu-master.yaml lacks {_EXAMPLE_KEY}")


def _require_committed(project: Project, names: list[str]) -> None:
    """Refuse to remove files that git could not bring back as they are."""
    head = project.git.find_commit("HEAD")
    uncommitted = []
    for name in names:
        path = project.git.root / name
        if head is None or project.git.read(head, name) != path.read_bytes():
            uncommitted.append(name)
    if uncommitted:
        raise usage_error(f"{', '.join(uncommitted)} would be lost", "Commit it first, so that git keeps it.")
