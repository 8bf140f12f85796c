"""What the docs tell a new user to type, typed into bash, with sweepgate installed from a wheel."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest
import tokenizers

from commands.test_experiments import PACED
from commands.test_tables import BASE, FAMILY, HEADER, MODEL, rows
from helpers import CHANGELOG, ROOT, SERVER, Repo, config, entry, script, serving

BUNDLE = ROOT.parent / "shared/data/history/history.bundle"


def blocks(page):
    return re.findall(r"(?ms)^```\w+\n(.*?)^```", (ROOT / page).read_text())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    # A scripted server stands in for the model, which `make demo` serves for real.
    for name, command in (("sweepgate", f"{sys.executable} -Pm sweepgate"), ("transformers", SERVER)):
        Repo(folder).write({f"bin/{name}": f'#!/bin/sh\nexec {command} "$@"\n'})
        (folder / "bin" / name).chmod(0o755)
    return os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}", "PYTHONPATH": str(folder / "site")}


@pytest.fixture
def shell(installed):
    def run(repo, commands):
        done = subprocess.run(["bash", "-ec", commands], cwd=repo.path, env=installed, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_the_wheel_is_what_runs(empty_repo, shell, installed):
    assert shell(empty_repo, f"{sys.executable} -c 'import sweepgate; print(sweepgate.__file__)'").startswith(
        installed["PYTHONPATH"]
    )


def test_the_readme(empty_repo, shell):
    for name in (".github/configs", "benchmarks"):
        shutil.copytree(ROOT / name, empty_repo.path / name)
    empty_repo.commit({CHANGELOG: (ROOT / CHANGELOG).read_text(), ".venv/bin/activate": ""})
    make, commands = blocks("README.md")
    assert all(target in (ROOT / ".ci/run").read_text() for target in re.findall(r"make \w+", make))
    assert "4 server starts for 4 jobs, 20 points, 2 evals" in shell(empty_repo, commands)


def test_from_an_empty_repository_to_a_report(tmp_path, shell):
    repo = Repo(tmp_path)
    set_up, *files, commands = blocks("docs/first-model.md")
    shell(repo, set_up)
    repo.write({text.split()[1]: text for text in files})
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(500)}, "w0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    repo.write({"HuggingFaceTB/SmolLM2-135M-Instruct/tokenizer.json": words.to_str()})
    report = shell(repo, commands).split()[-1]
    assert "tiny-fp32-cpu-transformers/64_16/tp1/c2" in (tmp_path / report).read_text()


@pytest.mark.parametrize("real", [False, True], ids=["made-up", "history"])
def test_a_fork_bumps_an_image_rebases_and_converts_a_script(empty_repo, shell, real):
    repo, key = empty_repo, "dsr1-fp8-mi355x-sglang"
    master, old_script = "configs/amd-master.yaml", "benchmarks/single_node/fixed_seq_len/dsr1_fp8_mi355x.sh"
    if not real:
        fields = {"model_prefix": "dsr1", "framework": "sglang", "runner": "mi355x"}
        configs = "".join(config(name, **fields) for name in [key, *(f"other-{n}" for n in range(6))])
        repo.commit({master: configs, "configs/runners.yaml": "mi355x: [a]", CHANGELOG: entry(key), old_script: "true"})
    elif BUNDLE.exists():
        repo.git("pull", "-q", str(BUNDLE), "main")
    else:
        pytest.skip("InferenceX's history is not at hand")
    init, after_editing, after_conflict, _ = blocks("docs/inferencex.md")
    shell(repo, init)
    repo.commit()
    repo.git("checkout", "-qb", "bump")
    repo.write({master: re.sub(r"(?m)^  image: .*", "  image: example/server:v9", repo.read(master), count=6)})
    assert shell(repo, after_editing).count("to example/server:v9") >= 6
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.commit({CHANGELOG: repo.read(CHANGELOG) + entry(key, text="Another change")})
    shell(repo, f"git checkout -q bump; ! git rebase main\n{after_conflict}")
    assert len({name.split("/")[0] for name in repo.planned()}) == 6
    repo.write({old_script: script('serve python3 -m sglang.launch_server --tp "$TP"').replace("/../", "/../../")})
    assert "sglang.launch_server --tp 8" in shell(repo, f"sweepgate run {key} --dry-run")


def test_a_kernel_engineer_tunes_measures_and_bisects(repo, shell):
    *shown, measure, _ = blocks("docs/tables.md")
    find, add = ("\n".join(re.findall(r"(?m)^\$ (.*)", block)) for block in shown)
    ladder, table = [2**power for power in range(16)], f"tables/dsv4_{FAMILY}.csv"
    repo.write({BASE: HEADER, MODEL: HEADER + rows("8192,1536", *ladder), BASE.replace("tuned", "untuned"): "M,N,K\n"})
    repo.write({"aiter/__init__.py": "", ".github/configs/amd-master.yaml": PACED})
    shell(repo, "sweepgate init")
    pace = "export PYTHONPATH=.; pace=0.06; if [[ -n ${EXTRA_AITER_TABLE:-} ]]; then pace=0.02; fi"
    repo.git(
        "update-ref",
        "refs/remotes/origin/main",
        repo.commit({"benchmarks/single_node/m_fp8_lab_vllm.sh": serving("--itl $pace", pace)}),
    )
    shell(repo, find)
    assert repo.read("untuned.csv").split()[1:] == [f"{m},7168,1024" for m in ladder]
    repo.write({"tuned-new.csv": HEADER + rows("7168,1024", *ladder)})
    assert "| N=7168 K=1024 | 16 | 0 | 0 |" in shell(repo, add)
    good = repo.commit({table: repo.read(f"aiter/configs/model_configs/dsv4_{FAMILY}.csv")})
    assert re.search(r"TPOT +-6\d\.\d%", shell(repo, measure.replace("KEY", "alpha --repeats 2")))
    repo.commit()
    bad = repo.commit({"benchmarks/single_node/m_fp8_lab_vllm.sh": serving("--fault garbage")}, "Use the new kernel")
    repo.commit()
    assert f"{bad} Use the new kernel" in shell(repo, f"sweepgate bisect alpha --good {good}")
