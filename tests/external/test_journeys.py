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
from helpers import CHANGELOG, FOLDER, ROOT, SERVER, Repo, config, entry, inside, script, serving

BUNDLE = ROOT.parent / "shared/data/history/history.bundle"
OLD_SCRIPT = """\
source "$(dirname "$0")/../../benchmark_lib.sh"
python3 -m sglang.launch_server --port $PORT --tp $TP > /workspace/server.log 2>&1 &
wait_for_server_ready --port $PORT --server-log /workspace/server.log --server-pid $!
run_benchmark_serving --model $MODEL --port $PORT --backend vllm --input-len $ISL --output-len $OSL \\
    --random-range-ratio $RANDOM_RANGE_RATIO --num-prompts $((CONC * 10)) --max-concurrency $CONC \\
    --result-filename $RESULT_FILENAME --result-dir /workspace/
if [ "$RUN_EVAL" = true ]; then run_eval --framework lm-eval --port $PORT; fi
"""


def blocks(page):
    return re.findall(r"(?ms)^```\w+\n(.*?)^```", (ROOT / page).read_text())


def typed(block):
    """What the reader types of a block that shows output. A command that says `# exit 1` must do so."""
    commands = "\n".join(re.findall(r"(?m)^\$ (.*)", block))
    return re.sub(r"(?m)^(.*?) +# exit (\d+)$", r"code=0; \1 || code=$?; test $code = \2", commands)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    # A scripted server stands in for the model, which `make demo` serves for real.
    programs = {
        "sweepgate": f'exec {sys.executable} -Pm sweepgate "$@"',
        "transformers": f'[[ "$*" == *"batch-tokens 2 "* ]] && slow="--ttft 0.3"; exec {SERVER} "$@" $slow',
    }
    for name, line in programs.items():
        Repo(folder).write({f"bin/{name}": f"#!/bin/bash\n{line}\n"})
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
    _, make, commands = blocks("README.md")
    assert all(target in (ROOT / ".ci/run").read_text() for target in re.findall(r"make \w+", make))
    assert "4 server starts for 4 jobs, 20 points, 2 evals" in shell(empty_repo, commands)


def test_from_an_empty_folder_to_a_verdict(tmp_path, shell):
    """test_installing.py covers the ways to install, which come before."""
    repo = Repo(tmp_path)
    _, set_up, master, recipe, *shown = blocks("docs/first-model.md")
    shell(repo, set_up)
    repo.write({text.split()[1]: text for text in (master, recipe)})
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(500)}, "w0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    repo.write({"HuggingFaceTB/SmolLM2-135M-Instruct/tokenizer.json": words.to_str()})
    output = shell(repo, "\n".join(map(typed, shown)))
    assert re.search(r"Verdict: worse.*\n.*tiny/32_16/tp1.*TTFT \+", output)
    assert "tiny/32_16/tp1/c2" in (tmp_path / output.split()[-1]).read_text()


@pytest.mark.parametrize("layout", ["older", "newer"])
def test_from_a_clone_of_inferencex_to_a_reviewed_change(empty_repo, shell, layout):
    repo, key = empty_repo, "dsr1-fp8-mi355x-sglang"
    master, old_script = "configs/amd-master.yaml", "benchmarks/single_node/fixed_seq_len/dsr1_fp8_mi355x.sh"
    changelog = CHANGELOG
    if layout == "newer":
        fields = {"model_prefix": "dsr1", "framework": "sglang", "runner": "mi355x"}
        files = {
            master: config(key, "tp: 8, conc-list: [4], srt-recipe: a.yaml", **fields),
            "configs/runners.yaml": "mi355x: [a]",
            "benchmarks/single_node/srt-slurm-recipes/a.yaml": "roles: {agg: {args: {tensor-parallel-size: 8}}}",
            changelog: entry(key),
        }
        repo.commit(inside(files))
        master, changelog = f"{FOLDER}/{master}", f"{FOLDER}/{changelog}"
    elif BUNDLE.exists():
        repo.git("pull", "-q", str(BUNDLE), "main")
        # The history has only the names of its scripts.
        repo.commit({"benchmarks/benchmark_lib.sh": "", old_script: OLD_SCRIPT})
    else:
        pytest.skip("InferenceX's history is not at hand")

    _, *shown, init, _ = blocks("docs/inferencex.md")
    dry_run, affected, describe, review, resolve = map(typed, shown)
    assert "sglang.launch_server" in shell(repo, dry_run)
    repo.write({master: re.sub(rf"(?m)^({key}:\n  image:) .*", r"\1 example/server:v9", repo.read(master))})
    for commands in (affected, describe, review):
        assert "to example/server:v9" in shell(repo, commands)

    repo.git("checkout", "-q", "main")
    repo.commit({changelog: repo.read(changelog) + entry(key, text="Another change")})
    shell(repo, f"git checkout -q bump; ! git rebase main\n{resolve}\ngit rebase --continue")
    assert {name.split("/")[0] for name in repo.planned()} == {key}

    shell(repo, f"git checkout -q main\n{init}")
    if layout == "older":
        converted = script('serve python3 -m sglang.launch_server --tp "$TP" --converted')
        repo.write({old_script: converted.replace("/../", "/../../")})
        assert "--tp 8 --converted" in repo.cli("run", key, "--dry-run").out


def test_a_kernel_engineer_tunes_measures_and_bisects(repo, shell):
    *shown, measure, _ = blocks("docs/tables.md")
    find, add = map(typed, shown)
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
