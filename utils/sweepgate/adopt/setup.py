"""Sets a repository up with the files that sweepgate's own repository uses."""

import json
import re
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import usage_error
from sweepgate.config.project import CHANGELOG, Project
from sweepgate.launch.content import code_lines

SOURCE_FILE = ".github/actions/sweepgate/source.txt"
_PACKAGE = Path(__file__).parents[1]
# A wheel carries copies. In a checkout the originals are at hand.
_TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parents[1]
LIBRARY = ("benchmarks/sweepgate.sh", "benchmarks/tools/aiter_table.py")
_WIRING = (
    *(f".github/workflows/{name}.yml" for name in ("sweep", "sweep-shard", "sweep-bots")),
    ".github/actions/sweepgate/action.yml",
    *LIBRARY,
)
_DROP_INS = (
    "utils/process_changelog.py",
    *(f"utils/matrix_logic/{n}.py" for n in ("generate_sweep_configs", "validation")),
)
_EXAMPLE_SCRIPT = "benchmarks/single_node/smollm2_fp32_cpu_transformers.sh"
_EXAMPLE_KEY = "smollm2-fp32-cpu-transformers"


@dataclass
class Adoption:
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    # Those of `kept` that the rest depends on, and that are not ours.
    differing: list[str] = field(default_factory=list)
    # InferenceX's workflows and scripts that ours take the place of.
    superseded: list[str] = field(default_factory=list)


def adopt(project: Project, source: str, *, replace: bool = False) -> Adoption:
    root, adoption = project.git.root, Adoption()
    files = _files(project, source)
    old_scripts = [
        name for name in _DROP_INS if (root / name).exists() and (root / name).read_bytes() != template(name)
    ]
    adoption.superseded = _old_workflows(project) + old_scripts
    if replace and adoption.superseded:
        head = project.git.find_commit("HEAD")
        if unsaved := [
            name
            for name in adoption.superseded
            if not head or project.git.read(head, name) != (root / name).read_bytes()
        ]:
            raise usage_error(f"{', '.join(unsaved)} would be lost", "Commit it first, so that git keeps it.")
        for name in adoption.superseded:
            (root / name).unlink()
        files |= {name: template(name) for name in old_scripts}
    for name, content in files.items():
        if (root / name).exists() or (root / name).is_symlink():
            adoption.kept.append(name)
            if name in _WIRING and project.tree.read(name) != content:
                adoption.differing.append(name)
        else:
            write_atomically(root / name, content)
            if content.startswith(b"#!"):
                (root / name).chmod(0o755)
            adoption.written.append(name)
    return adoption


def installed_from() -> str:
    """Where pip can get this very sweepgate, or "" if that is not known."""
    try:
        origin = json.loads(metadata.distribution("sweepgate").read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return ""
    url, vcs = origin.get("url", ""), origin.get("vcs_info")
    return f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else str(url)


def template(name: str) -> bytes:
    return (_TEMPLATES / name).read_bytes()


def _files(project: Project, source: str) -> dict[str, bytes]:
    files = {name: template(name) for name in (*_WIRING, _EXAMPLE_SCRIPT)}
    has_settings = project.settings_file in project.tree.paths
    settings = project.settings_file if has_settings else f"{project.config_folder}/sweepgate.yaml"
    files |= {SOURCE_FILE: f"{source}\n".encode(), settings: template(".github/configs/sweepgate.yaml")}
    blocks = template(".github/configs/cpu-master.yaml").split(b"\n\n")
    example = next(block for block in blocks if block.startswith(_EXAMPLE_KEY.encode())).rstrip() + b"\n"
    master = f"{project.config_folder}/cpu-master.yaml"
    if set(project.master_files) - {master}:  # it must not join a fork's own sweeps unasked
        return files | {f"{master}.example": example}
    entry = f"- config-keys: [{_EXAMPLE_KEY}]\n  description: Add a CPU example\n  pr-link: auto\n"
    return files | {
        master: example,
        project.runners_file: template(".github/configs/runners.yaml"),
        CHANGELOG: entry.encode(),
    }


def _old_workflows(project: Project) -> list[str]:
    """Those that run InferenceX's planner, and then the reusable ones that only they call, or that call them."""
    paths = [path for path in project.tree.listing(".github/workflows") if path not in _WIRING]
    texts = {path: "\n".join(code for _, code in code_lines(project.tree.read(path) or b"")) for path in paths}
    old = {
        path
        for path, text in texts.items()
        if re.search(r"(process_changelog|generate_sweep_configs)\.py", text) and "pytest" not in text
    }
    callers = {path: {other for other, text in texts.items() if f"./{path}" in text} for path in paths}
    for _ in paths:
        old |= {caller for path in old for caller in callers[path]}
        old |= {path for path in paths if callers[path] and callers[path] <= old}
    return sorted(old)
