"""`process_changelog.py` against a process that only loads the master files with `yaml.safe_load`."""

import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perf.measuring import ROOT, SHARED, Figure, Words, git, medians

BUNDLE = SHARED / "data/history/history.bundle"
BASELINE = "import glob, yaml\nfor name in glob.glob('configs/*-master.yaml'): yaml.safe_load(open(name))"


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch)
        if BUNDLE.exists():
            git(repo, "clone", "-q", BUNDLE, ".")
        else:
            print("  (no InferenceX history at hand: using 40 copies of the shipped configs)")
            _synthesise(repo)
        git(repo, "tag", "real")
        baseline, ours = medians([sys.executable, "-c", BASELINE], _plan("real"), cwd=repo, rounds=31)
        yield Figure("time / time of yaml.safe_load", ours.seconds / baseline.seconds, 0.55)
        yield Figure("peak memory, MB", ours.megabytes, 80)
        _multiply(repo, 10)
        git(repo, "commit", "-qam", "Ten times the configs", "--amend")
        once, tenfold = medians(_plan("real"), _plan("HEAD"), cwd=repo, rounds=3)
        yield Figure("time with ten times the configs / time", tenfold.seconds / once.seconds, 10)


def _plan(head: str) -> Words:
    return [sys.executable, ROOT / "utils/process_changelog.py", "--base-ref", f"{head}~1", "--head-ref", head]


def _multiply(repo: Path, times: int) -> None:
    for path in repo.glob("configs/*-master.yaml"):
        text = path.read_text()
        path.write_text("\n".join([text, *(re.sub(r"(?m)^(?=\w)", f"c{n}x{times}-", text) for n in range(1, times))]))


def _synthesise(repo: Path) -> None:
    shutil.copytree(ROOT / ".github/configs", repo / "configs")
    _multiply(repo, 40)
    git(repo, "init", "-q")
    for changelog in ("", (ROOT / "perf-changelog.yaml").read_text()):
        (repo / "perf-changelog.yaml").write_text(changelog)
        git(repo, "add", "-A")
        git(repo, "commit", "-qm", "Change")
