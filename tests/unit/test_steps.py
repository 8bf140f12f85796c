"""What a step's fingerprint covers, and which steps share a server."""

import shutil
import subprocess
import sys

import pytest

from helpers import ROOT
from made_up import curve
from made_up_jobs import job, multi_node_curve, runners, step
from sweepgate.base.findings import InputError
from sweepgate.base.git import Git
from sweepgate.config.tree import Tree
from sweepgate.launch.steps import Resolver
from sweepgate.run.drivers import driver_of

SCRIPT = """source ./sweepgate.sh
source ./common.sh
client --warmups "${WARMUPS:-0}"
serve engine --template=chat.jinja "${FLAG:-}"
"""


@pytest.fixture
def root(tmp_path):
    shutil.copy(ROOT / "benchmarks/sweepgate.sh", tmp_path)
    (tmp_path / "serve.sh").write_text(SCRIPT)
    for name in ("common.sh", "chat.jinja", "unrelated.sh"):
        (tmp_path / name).write_text("true\n")
    return tmp_path


def resolve(root, of_job=None, index=0, host=None, **site):
    of_job = of_job or job()
    resolver = Resolver(root, runners(**site), host or {})
    return driver_of(of_job).resolve(resolver, of_job, of_job.tasks[index])


def append_to(path):
    path.write_text(path.read_text() + "true\n")


@pytest.mark.parametrize(
    "change",
    [
        {"of_job": job(curve(image="example/server:v2"))},
        {"of_job": job(curve(model="org/other"))},
        {"of_job": job(curve(topology={"tp": 2}))},
        {"of_job": job(curve(osl=200))},
        {"index": 1},
        {"env": {"NCCL_DEBUG": "INFO"}},
        {"backend": "docker"},
        {"host": {"WARMUPS": "3"}},
        {"host": {"FLAG": "--fast"}},
    ],
    ids=["image", "model", "topology", "length", "concurrency", "site env", "container", "client", "command"],
)
def test_each_of_these_changes_the_fingerprint(root, change):
    assert resolve(root, **change).fingerprint != resolve(root).fingerprint


def test_so_does_each_file_that_the_script_uses(root):
    fingerprints = {resolve(root).fingerprint}
    for name in ("serve.sh", "sweepgate.sh", "common.sh", "chat.jinja"):
        append_to(root / name)
        fingerprints.add(resolve(root).fingerprint)
    assert len(fingerprints) == 5


def test_these_leave_the_fingerprint_alone(root, tmp_path_factory):
    before = resolve(root).fingerprint
    append_to(root / "unrelated.sh")
    elsewhere = shutil.copytree(root, tmp_path_factory.mktemp("other") / "copy")
    host = {"RUNNER_NAME": "lab_9", "HOME": "/home/else", "HF_TOKEN": "another-token"}
    assert resolve(elsewhere, job(concs=[1, 64]), host=host).fingerprint == before


def test_a_self_driven_scripts_fingerprint_covers_the_files_that_it_names(empty_repo):
    empty_repo.write({"serve.sh": "python3 client.py", "client.py": ""})
    of_job = job(driver="script")

    def fingerprint():
        resolver = Resolver(empty_repo.path, runners(), tree=Tree(Git(empty_repo.path)))
        return driver_of(of_job).resolve(resolver, of_job, of_job.points[0]).fingerprint

    before = fingerprint()
    empty_repo.write({"client.py": "pass"})
    assert fingerprint() != before


@pytest.mark.parametrize(
    ("site", "flag"),
    [
        ({"backend": "local", "container": "docker"}, "--fast"),  # only Slurm heeds `container`
        ({"backend": "slurm", "container": "pyxis"}, "--fast"),
        ({"backend": "slurm", "container": "docker"}, ""),
        ({"backend": "docker"}, ""),
    ],
)
def test_only_docker_hides_the_hosts_variables(root, site, flag):
    assert resolve(root, host={"FLAG": "--fast"}, **site).launches["server"].command[-1] == flag


def test_a_multi_node_script_is_recorded_in_each_role_and_the_routers_client_counts(root):
    body = 'client --served-model "$ROLE"; serve engine "${TP:-}" "${NODE_RANK:-}" "$CONC_LIST"'
    (root / "serve.sh").write_text(f"source ./sweepgate.sh\n{body}")
    found = resolve(root, job(multi_node_curve(decode={"tp": 16}), evals=[4]), index=-1)
    assert {role: launch.command[1:] for role, launch in found.launches.items()} == {
        "prefill": ("8", "0", "1 2 4"),  # an eval runs on the server of the points
        "decode": ("16", "0", "1 2 4"),
        "router": ("", "", "1 2 4"),
    }
    assert found.client.load.model == "router"


@pytest.mark.parametrize("driver", ["sweepgate", "script"])
def test_a_missing_script_is_an_error(root, driver):
    with pytest.raises(InputError) as raised:
        resolve(root, job(script=None, driver=driver))
    assert raised.value.findings[0].rule == "missing-script"


def grouped(of_job, steps, fresh_server=False):
    groups = driver_of(of_job).group(steps, fresh_server=fresh_server)
    return [" ".join(step.task.id.removeprefix(f"{of_job.id}/") for step in group) for group in groups]


@pytest.mark.parametrize(
    ("commands", "fresh_server", "groups"),
    [
        # A letter for the server of each of c1, c2, c4 and c2/eval.
        ("aaaa", False, ["c1 c2 c4 c2/eval"]),
        ("aaba", False, ["c1 c2 c2/eval", "c4"]),
        ("abab", False, ["c1", "c2 c2/eval", "c4"]),  # only neighbours share
        ("aaab", False, ["c1 c2 c4", "c2/eval"]),
        ("aabb", False, ["c1 c2", "c4", "c2/eval"]),  # an eval joins its own point or none
        ("aaaa", True, ["c1", "c2 c2/eval", "c4"]),
    ],
)
def test_which_points_share_a_server(commands, fresh_server, groups):
    of_job = job(evals=[2])
    steps = [step(task, command) for task, command in zip(of_job.tasks, commands, strict=True)]
    assert grouped(of_job, steps, fresh_server) == groups


def test_an_eval_without_its_point_joins_the_last_server():
    of_job = job(concs=[1], evals=[8])
    steps = [step(task) for task in of_job.tasks]
    assert grouped(of_job, steps) == ["c1 c8/eval"]
    assert grouped(of_job, steps, fresh_server=True) == ["c1", "c8/eval"]


@pytest.mark.parametrize(
    ("of_curve", "groups"),
    [
        (curve(), ["c1", "c2", "c1/eval", "c2/eval"]),
        (multi_node_curve(), ["c1 c2", "c1/eval c2/eval"]),
    ],
)
def test_a_self_driven_script_runs_once_for_all_that_its_variables_name(root, of_curve, groups):
    of_job = job(of_curve, concs=[1, 2], evals=[1, 2], driver="script")
    steps = [resolve(root, of_job, index) for index in range(4)]
    assert grouped(of_job, steps) == groups


@pytest.mark.parametrize(
    ("name", "needs_script", "is_recorded", "own_nodes", "label"),
    [
        ("sweepgate", True, True, (False, False), "single_node/a.sh"),
        ("script", True, False, (False, True), "single_node/a.sh (InferenceX style)"),
        ("launcher", False, False, (True, True), "(the runner's launcher)"),
    ],
)
def test_what_each_driver_says_of_itself(name, needs_script, is_recorded, own_nodes, label):
    single_node = job(driver=name, script="benchmarks/single_node/a.sh")
    multi_node = job(multi_node_curve(), driver=name)
    driver = driver_of(single_node)
    assert (driver.needs_script, driver.is_recorded) == (needs_script, is_recorded)
    assert (driver.gets_own_nodes(single_node), driver.gets_own_nodes(multi_node)) == own_nodes
    assert driver.script_label(single_node) == label


def test_importing_the_drivers_loads_nothing_heavy():
    code = "import sys, sweepgate.run.drivers; print({'numpy', 'tokenizers', 'uvloop'} & sys.modules.keys())"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
