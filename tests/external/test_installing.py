"""sweepgate as pip installs it, from a wheel and from a git URL, with no checkout to fall back on."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from helpers import MASTER, ROOT, SCRIPT, SERVER, Repo, serving, small

RECIPE = f"""engine:
  command: {json.dumps([*SERVER.split(), "--port", "{port}"])}
roles: {{ agg: {{ args: {{ ttft: 0.01 }} }} }}
benchmark: {{ client: [--no-tokenizer, --num-prompts, "2", --warmups, "0"] }}
"""


def output_of(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_checkout(folder):
    """A repository with the files that a commit of the work tree would hold."""
    for name in Repo(ROOT).git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    copy = Repo(folder)
    copy.git("init", "-qb", "main")
    copy.commit()
    return folder


def environment_without_sweepgate(folder):
    """It borrows the tests' packages. Python reads no `.pth` file among those, which hides an editable install."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_sweepgate_sets_up_plans_runs_and_reports(source, empty_repo, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    checkout = copy_of_checkout(tmp_path / "checkout")
    packages = environment_without_sweepgate(tmp_path / "env")
    programs = tmp_path / "env/bin"
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")

    requirement = f"git+{checkout.as_uri()}"
    if source == "wheel":
        output_of(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=checkout)
        [requirement] = checkout.glob("dist/*.whl")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--ignore-installed"]
    output_of(programs / "python", "-m", "pip", "install", *offline, requirement, cwd=tmp_path)
    shutil.rmtree(checkout)
    imported = output_of(programs / "python", "-c", "import sweepgate; print(sweepgate.__file__)", cwd=empty_repo.path)
    assert Path(imported.strip()) == packages / "sweepgate/__init__.py"

    def sweepgate(*words):
        return output_of(programs / "sweepgate", *words, cwd=empty_repo.path)

    sweepgate("init")
    empty_repo.commit()
    by_script = small("by-script", "tp: 1, conc-list: [1]", runner="cpu")
    by_recipe = small("by-recipe", "tp: 1, conc-list: [1], srt-recipe: a.yaml", runner="cpu", framework="scripted")
    files = {SCRIPT.replace("lab", "cpu"): serving(), "benchmarks/single_node/srt-slurm-recipes/a.yaml": RECIPE}
    empty_repo.write({MASTER: by_script + by_recipe} | files)
    sweepgate("log", "add")
    plan = json.loads(sweepgate("plan", "--format", "json"))
    drivers = {job["config-key"]: job["driver"] for job in plan["jobs"]}
    assert drivers == {"by-script": "sweepgate", "by-recipe": "recipe"}

    sweepgate("run")
    report = (empty_repo.path / sweepgate("report").split()[-1]).read_text()
    assert "by-script/32_8/tp1/c1" in report
    assert "by-recipe/32_8/tp1/c1" in report
