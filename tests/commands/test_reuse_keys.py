"""What changes a reuse key, and what leaves it alone."""

import os
import re
from unittest.mock import Mock

import pytest

from helpers import MASTER, ROOT, RUNNERS, SCRIPT, script, serving, small, workers
from look_alikes import LIBRARY, LIBRARY_TEXT, START, Fork, unchanged
from sweepgate.launch.reuse.key import tag_moves
from sweepgate.launch.reuse.parts import METHOD_VERSION

MULTI_NODE = "benchmarks/multi_node/m_fp8_lab_vllm.sh"
LABELS = "labels: {lab: [lab_0, lab_1]}\n"


@pytest.fixture
def repo(repo):
    repo.commit({MASTER: small()})
    return repo


def keys(repo, *words):
    """Those of the points and then of the evals, job by job."""
    jobs = repo.cli("run", "alpha", "--dry-run", "--format", "json", *words).json["jobs"]
    return [task["reuse-key"] for job in jobs for task in job["points"] + job["evals"]]


def changed(repo, before, after):
    """For each task, whether its key differs between two states of the files."""
    repo.write(before)
    old = keys(repo)
    repo.write(after)
    assert None not in old
    return [first != second for first, second in zip(old, keys(repo), strict=False)]


def with_digit(files, digit):
    """The digit takes the place of each `@` that is not bash's own."""
    return {name: re.sub(r"(?<![$\[])@", digit, text) for name, text in files.items()}


def digit_changes(repo, files):
    return changed(repo, with_digit(files, "1"), with_digit(files, "2"))


CHANGES = {
    "a set-up function": {SCRIPT: serving(before="tune() { echo @; }\nsetup tune")},
    "a function that it calls": {SCRIPT: serving(before="inner() { echo @; }\ntune() { inner; }\nsetup tune")},
    "a side function": {SCRIPT: serving(before="store() { sleep @; }\nside store store")},
    "a variable of one set-up step": {SCRIPT: serving(before="LEVEL=@ setup tuner")},
    "a limit": {SCRIPT: serving(before="ulimit -n 100@")},
    "a written file": {SCRIPT: serving(before="echo @ > written.log")},
    "a branch for a node's file": {SCRIPT: serving(before="if [[ -e /opt/new-driver ]]; then export A=@; fi")},
    "a branch for one runner": {SCRIPT: serving(before="if [[ $RUNNER_NAME == lab_1 ]]; then export A=@; fi")},
    "a branch for the image's variable": {SCRIPT: serving(before="[[ -z ${IN_IMAGE:-} ]] || export A=@")},
    "what such a branch reads": {SCRIPT: serving(before="size=@\nif [[ ${IN_IMAGE:-} ]]; then export A=$size; fi")},
    "what follows from such a branch": {
        SCRIPT: serving(before="new=0\n[[ -e /opt/new-driver ]] && new=1\nif ((new)); then export A=@; fi")
    },
    "a server that only the node comes to": {
        SCRIPT: script("[[ ${IN_IMAGE:-} ]] || serve engine\nserve engine --size @")
    },
    "a file that only the node sources": {
        SCRIPT: serving(before="if [[ -e /opt/new-driver ]]; then source benchmarks/new.sh; fi"),
        "benchmarks/new.sh": "export A=@",
    },
    "a module that a patch imports": {
        SCRIPT: serving(before="runtime_patch fix.py"),
        "benchmarks/patches/fix.py": "import sizes",
        "benchmarks/patches/sizes.py": "SIZE = @",
    },
    "a comment in a file for the server": {SCRIPT: serving("--config engine.yaml"), "engine.yaml": "a: 1 # @"},
    "a file in a named folder": {SCRIPT: serving("--adapters adapters"), "adapters/one/weights.txt": "@"},
    "a file that a pattern fits": {
        SCRIPT: serving(before='apply() { for name in fixes/*.patch; do patch <"$name"; done; }\nsetup apply'),
        "fixes/a.patch": "@",
    },
    "a folder that the set-up builds": {
        SCRIPT: serving(before="build() { cd kernels && make; }\nsetup build"),
        "kernels/gemm.cu": "@",
    },
    "a folder inside an option": {SCRIPT: serving("""--draft '{"model": "draft"}'"""), "draft/config.json": "@"},
    "a file that a config names": {
        SCRIPT: serving("--config e.yaml"),
        "e.yaml": "template: t/a.jinja",
        "t/a.jinja": "@",
    },
    "a folder that a patch copies": {
        SCRIPT: serving(before="runtime_patch fix.py"),
        "benchmarks/patches/fix.py": "copy(Path(__file__).parent / 'tables')",
        "benchmarks/patches/tables/a.csv": "@",
    },
    "a file that git ignores": {
        SCRIPT: serving(before="source ./own.sh\nsetup tune"),
        ".gitignore": "own.sh",
        "own.sh": "tune() { echo @; }",
    },
    "a file in another workspace": {
        RUNNERS: LABELS + "launch: {lab: {backend: docker, workspace: /ix}}",
        SCRIPT: serving("--config /ix/e.yaml"),
        "e.yaml": "a: @",
    },
    "Docker's file of variables": {
        RUNNERS: LABELS + "launch: {lab: {backend: docker, docker-args: [--env-file, engine.vars]}}",
        "engine.vars": "A=@",
    },
    "a model in the repository": {MASTER: small(model="models/tiny"), "models/tiny/config.json": "@"},
    "the config's variable": {MASTER: small(env={"A": "x@"})},
    "the site's variable": {RUNNERS: LABELS + "launch: {lab: {env: {A: x@}}}"},
    "another node's variable": {RUNNERS: LABELS + "launch: {lab: {overrides: [{when: {node: lab_1}, env: {A: x@}}]}}"},
    "a branch for another node's variable": {
        RUNNERS: LABELS + "launch: {lab: {env: {A: x}, overrides: [{when: {node: lab_1}, env: {A: y}}]}}",
        SCRIPT: serving(before="if [[ $A == y ]]; then export B=@; fi"),
    },
    "a file of the site's": {
        RUNNERS: LABELS + "launch: {lab: {before: [bash tools/clocks.sh]}}",
        "tools/clocks.sh": "x @",
    },
}


@pytest.mark.parametrize("name", CHANGES)
def test_whatever_can_reach_the_server_changes_every_key(repo, name):
    assert digit_changes(repo, CHANGES[name]) == [True, True]


NO_CHANGES = {
    "a comment": {SCRIPT: serving(before="# @\ntune() {\n  # @\n  echo\n}\nsetup tune")},
    "a message": {SCRIPT: serving(before="echo step @")},
    "a function that is not used": {
        SCRIPT: serving(before="source benchmarks/own.sh"),
        "benchmarks/own.sh": "size=1\nunused() { cd @; }",
    },
    "a comment in a patch": {SCRIPT: serving(before="runtime_patch fix.py"), "benchmarks/patches/fix.py": "a = 1 # @"},
    "what a run has written": {
        SCRIPT: serving("--log a.log --config made.yaml", before="make() { echo 1 > made.yaml; }\nsetup make"),
        ".gitignore": "a.log\nmade.yaml",
        "a.log": "@",
        "made.yaml": "@",
    },
    "another patch": {SCRIPT: serving(), "benchmarks/patches/other.py": "a = @"},
    "another config": {MASTER: small() + small("beta", image="example/server:v@")},
    "another point": {MASTER: small("alpha", "tp: 1, conc-list: [1, 2, @0]")},
    "another label": {RUNNERS: LABELS + "launch: {far: {env: {A: x@}}}"},
}


@pytest.mark.parametrize("name", NO_CHANGES)
def test_what_cannot_reach_it_changes_none(repo, name):
    assert digit_changes(repo, NO_CHANGES[name])[:2] == [False, False]


@pytest.mark.parametrize("step", ["export A=@", "setup tuner @", "runtime_patch fix.py", "client --warmups @"])
def test_a_step_for_one_concurrency_changes_only_its_key(repo, step):
    body = f"if ((CONC > 1)); then {step}; fi\nserve engine"
    assert digit_changes(repo, {SCRIPT: script(body), "benchmarks/patches/fix.py": "a = @"}) == [False, True]


def test_the_key_is_the_same_in_any_checkout_and_on_any_runner(repo, monkeypatch):
    repo.write({"benchmarks/patches/fix.py": "a = 1", "engine.yaml": "a: 1"})
    before = "runtime_patch fix.py\nexport RESULT_FILENAME\nclient --tokenizer tokenizer"
    commit = repo.commit({SCRIPT: script(f'{before}\nserve engine "$PWD/engine.yaml"'), "tokenizer/a.json": "{}"})
    here = keys(repo)
    repo.commit({SCRIPT: serving()})
    for name in ("RUNNER_NAME", "GITHUB_RUN_ID", "HF_TOKEN", "HIP_VISIBLE_DEVICES", "EDITOR"):
        monkeypatch.setenv(name, "another value")
    assert keys(repo, "--head-ref", commit) == here


def test_variables_of_the_host_count_where_a_script_inherits_them(repo, monkeypatch):
    on_host, in_docker = keys(repo), keys(repo, "--backend", "docker")
    monkeypatch.setenv("VLLM_ROCM_USE_AITER", "1")
    assert set(keys(repo)).isdisjoint(on_host)
    assert keys(repo, "--backend", "docker") == in_docker != on_host


@pytest.mark.parametrize("backend", ["local", "docker"])
def test_a_file_outside_the_repository_counts_and_a_log_does_not(repo, tmp_path, backend):
    folder = "/tables" if backend == "docker" else tmp_path
    repo.write({RUNNERS: LABELS + f"launch: {{lab: {{backend: {backend}, mounts: ['{tmp_path}:/tables']}}}}"})
    repo.write({SCRIPT: serving(f"--table={folder}/tuned.csv --log {folder}/server.log")})
    assert digit_changes(repo, {tmp_path / "tuned.csv": "@"}) == [True, True]
    assert digit_changes(repo, {tmp_path / "server.log": "@"}) == [False, False]


@pytest.mark.parametrize(
    ("accuracy", "eval_changes"),
    [({"threshold": "0.@"}, False), ({"tolerance": "0.@"}, False), ({"shots": "@"}, True), ({"data": "q.jsonl"}, True)],
)
def test_an_evals_key_has_its_questions_and_not_its_gate(repo, accuracy, eval_changes):
    *points, of_eval = digit_changes(repo, {MASTER: small(accuracy=accuracy), "q.jsonl": "@"})
    assert (points, of_eval) == ([False, False], eval_changes)


def test_an_overlay_of_a_branch_has_no_key(repo):
    repo.write({SCRIPT: serving(before="overlay engine https://example.org/e.git main")})
    assert keys(repo) == [None, None]
    repo.write({SCRIPT: serving(before=f"overlay engine https://example.org/e.git {'a1' * 20}")})
    assert None not in keys(repo)


@pytest.mark.parametrize(
    "image",
    [
        "a/b",
        "a/b:latest",
        "a/b:nightly",
        "a/b:main",
        "a/b:dev",
        "a/b:rocm7-nightly",
        "host:5000/b",
        "none",
        "/a/b.sqsh",
    ],
)
def test_tags_that_move(image):
    assert tag_moves(image)


@pytest.mark.parametrize(
    "image",
    ["a/b:v0.5.1", "a/b:nightly-cb810483", "a/b:main-2026-08-18", "a/b:latest@sha256:ab", "a/dev:v1", "a/b:devel"],
)
def test_tags_that_stay(image):
    assert not tag_moves(image)


def test_another_harness_is_another_method():
    """When the pin is renewed, raise METHOD_VERSION too, so that no replay of the old harness is reused."""
    pins = (ROOT / "utils/sweepgate/measure/replay/requirements.txt").read_text().splitlines()
    assert (METHOD_VERSION, "agentx-harness==1.0.12" in pins) == (1, True)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({SCRIPT: unchanged("# @")}, [False, False]),
        ({SCRIPT: unchanged("if ((CONC > 1)); then export A=@; fi")}, [False, True]),
        ({SCRIPT: unchanged(start=f"{START} --size @")}, [True, True]),
        ({SCRIPT: unchanged("pip install kernels==@")}, [True, True]),
        ({SCRIPT: unchanged("if [[ -n $SLURM_JOB_ID ]]; then export A=@; fi")}, [True, True]),
        ({SCRIPT: unchanged("if [[ $(rocm-smi --fw) -eq 177 ]]; then export A=@; fi")}, [True, True]),
        ({SCRIPT: unchanged("grep -q new /etc/driver || pip install fix==@")}, [True, True]),
        ({SCRIPT: unchanged("python3 tools/tune.py"), "tools/tune.py": "a = @"}, [True, True]),
        ({LIBRARY: LIBRARY_TEXT.replace("FROM_LIBRARY=1", "FROM_LIBRARY=@")}, [True, True]),
        ({LIBRARY: LIBRARY_TEXT + "unused() { cd @; }"}, [False, False]),
        ({LIBRARY: LIBRARY_TEXT.replace("client lm_eval", "client lm_eval_@")}, [False, False]),
        ({"utils/benchmark_serving.py": "a = @"}, [False, False]),
    ],
    ids=range(12),
)
def test_a_hosted_script_counts_by_what_it_does_before_it_is_held(repo, monkeypatch, files, expected):
    Fork(repo, monkeypatch).write(unchanged())
    assert digit_changes(repo, files) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({SCRIPT: unchanged("# @")}, False),
        ({SCRIPT: unchanged(after="echo @")}, True),
        ({LIBRARY: LIBRARY_TEXT + "unused() { cd @; }"}, False),
        ({LIBRARY: LIBRARY_TEXT.replace("--num-warmups 1", "--num-warmups @")}, True),
        ({"utils/benchmark_serving.py": "a = @"}, True),
        ({SCRIPT: unchanged("cp -r fixes/engine /opt"), "fixes/engine/a.diff": "@"}, True),
    ],
    ids=range(6),
)
def test_a_self_driven_script_counts_with_all_that_it_can_reach(repo, files, expected):
    repo.write({MASTER: small(driver="script"), SCRIPT: unchanged(), LIBRARY: LIBRARY_TEXT})
    assert digit_changes(repo, files) == [expected, expected]


def test_a_variable_of_the_host_that_a_self_driven_script_reads_counts(repo, monkeypatch):
    repo.write({SCRIPT: 'engine --size "${POOL_SIZE:-1}"'})
    before = keys(repo)
    monkeypatch.setenv("POOL_SIZE", "2")
    assert set(keys(repo)).isdisjoint(before)


@pytest.mark.parametrize(
    ("body", "expected"),
    [(serving(), False), (serving('--most "${CONC_LIST##* }"'), True), ("sbatch job.slurm", True)],
    ids=["does not read them", "reads them", "self-driven"],
)
def test_a_multi_node_server_may_depend_on_the_other_concurrencies(repo, body, expected):
    master = small("alpha", f"conc-list: [1, @0], {workers()}", multinode=True, disagg=True)
    assert digit_changes(repo, {MASTER: master, MULTI_NODE: body})[0] == expected


def test_only_a_workers_first_node_is_dry_run_so_the_branches_of_the_others_count(repo):
    master = small("alpha", f"conc-list: [1], {workers()}", multinode=True, disagg=True)
    body = serving(before="if [[ ${NODE_RANK:-0} != 0 ]]; then export A=@; fi")
    assert digit_changes(repo, {MASTER: master, MULTI_NODE: body}) == [True]


def test_a_launchers_job_counts_its_own_recipe_and_no_other(repo):
    setting = 'additional-settings: ["CONFIG_FILE=recipes/vllm/own.yaml"]'
    repo.write(
        {
            MASTER: small("alpha", f"conc-list: [1], {workers(setting)}", multinode=True, disagg=True),
            RUNNERS: LABELS + "launch: {lab: {launcher: [bash, runners/launch_lab.sh]}}",
            "runners/launch_lab.sh": "cp -r site-recipes/vllm tool/recipes/vllm",
        }
    )
    assert digit_changes(repo, {"site-recipes/vllm/own.yaml": "size: @"}) == [True]
    assert digit_changes(repo, {"site-recipes/vllm/own.yaml": "size: 1 # @"}) == [False]
    assert digit_changes(repo, {"site-recipes/vllm/other.yaml": "size: @"}) == [False]
    assert digit_changes(repo, {"runners/launch_lab.sh": "tool apply --version @"}) == [True]


@pytest.mark.parametrize(
    ("body", "launch", "model"),
    [
        ("export TUNED_CONFIGS=OUT/engine", "", "org/a"),
        ('export CONFIG="$HOME/engine/a.py"', "", "org/a"),
        ("put() { cp OUT/engine/a.py /opt; }\nsetup put", "", "org/a"),
        ("", "backend: docker, mounts: ['OUT/engine/a.py:/usr/lib/engine/a.py']", "org/a"),
        ("", "backend: docker, mounts: ['OUT/engine:/usr/lib/dist-packages/engine']", "org/a"),
        ("", "backend: docker, mounts: ['OUT:/models']", "/models/engine"),
    ],
    ids=range(6),
)
def test_other_ways_to_a_file_of_this_machine(repo, tmp_path, monkeypatch, body, launch, model):
    monkeypatch.setenv("HOME", str(tmp_path))
    files = {
        SCRIPT: serving(before=body),
        RUNNERS: f"{LABELS}launch: {{lab: {{{launch}}}}}",
        MASTER: small(model=model),
    }
    repo.write({name: text.replace("OUT", str(tmp_path)) for name, text in files.items()})
    assert changed(repo, {tmp_path / "engine/a.py": "1"}, {tmp_path / "engine/a.py": "22"}) == [True, True]


def test_a_fresh_server_is_another_method(repo):
    assert set(keys(repo)).isdisjoint(keys(repo, "--fresh-server"))


LAUNCHER = """
if [[ $MODEL_PREFIX == other ]]; then
    git checkout {other}
{more}
elif [[ $MODEL_PREFIX == m && $PRECISION == fp8 ]]; then
    git checkout {own}
else
    echo "only other{other} and m are known"
fi
"""


@pytest.mark.parametrize(
    ("edit", "expected"),
    [({"own": "v2"}, True), ({"other": "v2"}, False), ({"more": "elif [[ $MODEL_PREFIX == new ]]; then cd x"}, False)],
)
def test_a_launchers_branches_for_other_models_do_not_count(repo, edit, expected):
    space = f"conc-list: [1], {workers('additional-settings: [CONFIG_FILE=recipes/a.yaml]')}"
    repo.write({MASTER: small("alpha", space, multinode=True, disagg=True)})
    before = {"own": "v1", "other": "v1", "more": ""}
    states = [{"runners/launch_lab.sh": LAUNCHER.format(**state)} for state in (before, before | edit)]
    assert changed(repo, *states) == [expected]


def test_a_folder_outside_is_listed_once_for_all_points(repo, tmp_path, monkeypatch):
    """It may hold thousands of files, on a slow network's disk."""
    folder = tmp_path / "kernels"
    folder.mkdir()
    (folder / "gemm.so").write_text("one")
    repo.commit({SCRIPT: serving(before=f"export KERNELS={folder}")})
    walk = Mock(wraps=os.walk)
    monkeypatch.setattr(os, "walk", walk)
    before = keys(repo)
    assert [call.args[0] for call in walk.call_args_list].count(folder) == 1

    (folder / "gemm.so").write_text("another")
    assert set(keys(repo)).isdisjoint(before)
