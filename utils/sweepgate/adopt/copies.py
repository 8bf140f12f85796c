"""The files that are copies of sweepgate's own, and the record of the version that each was copied from.

With that version, an update can tell the user's edits from what a release has changed.
"""

import hashlib
from pathlib import Path

from pydantic import Field

from sweepgate.adopt.branch import TEMPLATE_BRANCH, for_branch
from sweepgate.adopt.templates import ACTION_FOLDER, REQUIRED_FILES, template
from sweepgate.base.files import write_atomically, write_json
from sweepgate.config.model import Model
from sweepgate.config.stored import read_stored
from sweepgate.config.tree import Tree
from sweepgate.inferencex.layout.folder import stays_at_root

RECORD_FILE = f"{ACTION_FOLDER}/copies.json"


class Record(Model):
    """The first release wrote none. So a file that it does not list is taken to be from that release."""

    version: int = 1
    # The one that the workflows were written for.
    default_branch: str = TEMPLATE_BRANCH
    # What sweepgate itself put in source.txt. It is empty if the user named the source.
    source: str | None = None
    # By name, git's id of the content that was handed out.
    files: dict[str, str] = Field(default_factory=dict)
    # By name, that content itself for a file that was merged with edits. Git never gets to see it otherwise.
    originals: dict[str, str] = Field(default_factory=dict)


def path_of(name: str, tree: Tree) -> str:
    """Where a file belongs, from the repository's root.

    Its name is its path in a repository that has no project folder. So a record stays true when the project moves.
    """
    return name if stays_at_root(name) else tree.in_repository(name)


def read_record(root: Path) -> Record:
    path = root / RECORD_FILE
    return read_stored(Record, path) if path.exists() else Record()


def write_record(root: Path, record: Record) -> None:
    write_json(root / RECORD_FILE, record.as_data() | {"files": dict(sorted(record.files.items()))})


def todays_copy(name: str, branch: str) -> bytes:
    return for_branch(name, template(name), branch)


def required_copies(branch: str) -> dict[str, bytes]:
    return {name: todays_copy(name, branch) for name in REQUIRED_FILES}


def content_id(content: bytes) -> str:
    """The id under which git finds this content, once it has been committed."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def write_copy(path: Path, content: bytes) -> None:
    """A new script is made executable. A file that is there keeps its permissions."""
    is_new_script = content.startswith(b"#!") and not path.exists()
    write_atomically(path, content)
    if is_new_script:
        path.chmod(0o755)
