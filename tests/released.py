"""A user's repository and stored files, as the first release left them. `fixtures/v1/README.md` lists them."""

import os
import shutil

from helpers import ROOT, SERVER, Repo

V1 = ROOT / "tests/fixtures/v1"
COMMIT_DATE = "2026-01-01T00:00:00Z"


def released_repo(folder, monkeypatch):
    """Copy the fixtures into a folder, and commit the repository so that it gets the id that its plan names."""
    shutil.copytree(V1, folder, dirs_exist_ok=True)
    repo = Repo(folder / "repository")
    repo.git("init", "-qb", "main")
    with monkeypatch.context() as dated:
        dated.setenv("GIT_AUTHOR_DATE", COMMIT_DATE)
        dated.setenv("GIT_COMMITTER_DATE", COMMIT_DATE)
        repo.commit(message="Release")

    server = folder / "bin/scripted-server"
    server.parent.mkdir()
    server.write_text(f'#!/bin/sh\nexec {SERVER} "$@"\n')
    server.chmod(0o755)
    monkeypatch.setenv("PATH", f"{server.parent}{os.pathsep}{os.environ['PATH']}")
    return repo
