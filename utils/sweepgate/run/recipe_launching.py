"""What InferenceX's workflows for recipes do around their launcher, done in our copy of the checkout."""

import os
import shlex
import shutil
import sys
import time
from pathlib import Path

import yaml

from sweepgate.base.git import Git
from sweepgate.base.process import Command
from sweepgate.config.runners import Site
from sweepgate.inferencex.layout import launcher as infx
from sweepgate.plan.curves import Curve

_RUNNERS_FILE = "configs/runners.yaml"
_OUR_SECTIONS = ("hardware", "launch", "default-launcher")


def is_inferencexs(curve: Curve, site: Site) -> bool:
    """Whether a job's launcher is InferenceX's own. Any other that takes a recipe is treated as a wrapper of it."""
    return curve.has_recipe or infx.is_named_by(site.launcher)


def with_interpreter(launcher: tuple[str, ...]) -> tuple[str, ...]:
    """A runner need not have a `python`. Ours has pydantic and PyYAML, which InferenceX's launcher needs."""
    if launcher != infx.COMMAND:
        return launcher
    return (os.environ.get(infx.PYTHON_VARIABLE) or sys.executable, *launcher[1:])


def prepare_copy(root: Path, workspace: Path) -> None:
    """Make the copy of the checkout `root` look to the launcher like a fresh clone of InferenceX."""
    _remove_our_sections(workspace / _RUNNERS_FILE)
    # The jobs that these name will be cancelled, so none may be left of a launch by hand.
    for path in workspace.glob(infx.SUBMISSIONS):
        path.unlink()

    source = root / infx.SUBMODULE
    copy = workspace / infx.SUBMODULE
    if (source / ".git").exists() and not (copy / ".git").exists():
        git_folder = Git(source).run("rev-parse", "--absolute-git-dir")
        (copy / ".git").write_text(f"gitdir: {git_folder}\n")


def _remove_our_sections(path: Path) -> None:
    """The launcher refuses a runner file with any key that it does not know."""
    try:
        sections = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError):  # the launcher will say what it makes of that
        return
    if not isinstance(sections, dict) or "clusters" not in sections or sections.keys().isdisjoint(_OUR_SECTIONS):
        return
    theirs = {name: section for name, section in sections.items() if name not in _OUR_SECTIONS}
    path.unlink()  # it may be a link that leads out of the copy
    path.write_text(yaml.safe_dump(theirs, sort_keys=False))


def launcher_command(curve: Curve, site: Site, workspace: Path, variables: dict[str, str]) -> Command:
    """The launcher, after the project's scripts of settings. What the site and the config set wins over those."""
    words = with_interpreter(site.launcher)
    python = os.environ.get(infx.PYTHON_VARIABLE) or sys.executable
    # It names its clone by the workflow's run.
    defaults = {"GITHUB_RUN_ID": str(int(time.time())), "GITHUB_RUN_ATTEMPT": "1", "INFERENCEX_RESULTS_PYTHON": python}
    env = {name: value for name, value in defaults.items() if not os.environ.get(name)} | variables
    env["INFERENCEX_E2E_ROOT"] = str(workspace)
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(workspace), os.environ.get("PYTHONPATH")]))

    scripts = [path for path in infx.settings_scripts(is_multi_node=bool(curve.workers)) if (workspace / path).exists()]
    if not scripts:
        return Command(words, workspace, env)
    lines = [f"source ./{path}" for path in scripts]
    for name in site.env | curve.settings | curve.variables:
        lines.append(f"export {name}={shlex.quote(variables[name])}")
    lines.append('exec "$@"')
    return Command(["bash", "-e", "-c", "\n".join(lines), "bash", *words], workspace, env)


def remove_clones(workspace: Path) -> None:
    """They are large, and hold files that could pass for results."""
    for pattern in infx.CLONES:
        for folder in workspace.glob(pattern):
            shutil.rmtree(folder, ignore_errors=True)
