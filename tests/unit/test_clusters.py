"""A runner file that describes its clusters, and the `hardware` and `launch` that follow from it."""

import subprocess

import pytest
import yaml

import made_up
from made_up_jobs import context, job, session, step
from sweepgate.base.findings import InputError
from sweepgate.cli.dropin.validation import load_runner_file
from sweepgate.config.document import parse
from sweepgate.config.model import validate_document
from sweepgate.config.runners import Runners, Site
from sweepgate.plan.curves import Curve
from sweepgate.run import job as running
from sweepgate.run.backends.docker import Docker
from sweepgate.run.backends.host import Host
from sweepgate.run.backends.protocol import ScriptRun
from sweepgate.run.backends.pyxis import Pyxis
from sweepgate.run.run_warnings import run_warnings

FILE = """\
labels:
  mi355x: [east_0, west_0, west_1]
  mi355x-spare: []
  cluster:mi355x-east: [east_0]
  cluster:mi355x-west: [west_0, west_1]
  partition:upper: [west_0]
  partition:lower: [west_1]
clusters:
  mi355x-east:
    gpus-per-node: 8
    available-cpu-dram-mib: 2_000_000
    arch: x86_64
    cooling: {by: water}
    env: {TRAFFIC_CLASS: '@fabric.rdma-tc'}
    models:
      entries:
        Big: {root: nfs, dir: big}
        Big@disk: {root: disk, dir: big-copy}
    scheduler: slurm
    slurm:
      partition: gpus
      account: perf
      exclusive: false
      exclude: [n3, n4]
      gres: "gpu:instinct:{gpus}"
      cpus-per-gpu: 12
      salloc-args: [--mem=0]
      srun-args: [--container-writable, --mpi=none]
      volumes:
        hf-hub-cache: {path: /site/hub}
        nfs: {path: /site/models}
        disk: {path: /nvme, visibility: node-local}
      squash: {dir: /site/images, import: compute}
      srt-slurm:
        fabric: {rdma-devices: [ib0, ib1], rdma-tc: 96}
        single-node-models: staged
        single-node-time-limit: 200
        default-time-limit: "6:00:00"
        volume-mounts: {nfs: /models}
        mounts: {/site/tools: /tools}
        host-setup: {script: hooks/east.sh, env: {CARDS: '@fabric.rdma-devices'}, timeout-s: 90}
        extra:
          visible_devices_env: ROCR_VISIBLE_DEVICES
          default_bash_preamble: export CACHE=/tmp/$SLURM_JOB_ID
  mi355x-west:
    gpus-per-node: 8
    available-cpu-dram-mib: 1_000_000
    scheduler: slurm
    slurm: {partition: upper, partitions: [upper, lower], exclusive: true}
"""
EAST = "cluster:mi355x-east"


def read(text=FILE):
    return validate_document(Runners, parse("runners.yaml", text.encode()))


def curve(model="org/Small", **fields):
    return Curve.model_construct(
        model=model, model_prefix="m", precision="fp8", framework="vllm", image="i", spec_decoding="none", **fields
    )


def test_a_label_has_the_facts_on_which_its_clusters_agree():
    runners = read(FILE + "hardware: {mi355x: {arch: gfx950}, cluster:mi355x-west: {gpus-per-node: 4}}")
    assert runners.hardware_of(EAST).as_data() == {"gpus-per-node": 8, "available-cpu-dram-mib": 2_000_000}
    assert runners.hardware_of("east_0").available_cpu_dram_mib == 2_000_000
    assert runners.hardware_of("mi355x").as_data() == {"gpus-per-node": 8, "arch": "gfx950"}
    assert runners.hardware_of("mi355x-spare").as_data() == {"gpus-per-node": 8}
    assert runners.hardware_of("cluster:mi355x-west").gpus_per_node == 4
    assert read(FILE.replace("node: 8", "node: 4", 1)).hardware_of("mi355x").gpus_per_node is None


def test_underscores_may_stand_for_dashes_as_in_inferencexs_reader():
    respelt = read(FILE.replace("gpus-per-node", "gpus_per_node").replace("srt-slurm", "srt_slurm"))
    assert (respelt.hardware_of(EAST), respelt.site_of(EAST)) == (read().hardware_of(EAST), read().site_of(EAST))


def test_a_cluster_says_how_jobs_start():
    site = read().site_of(EAST, curve=curve())
    assert (site.backend, site.container, site.gpu_vendor) == ("slurm", "pyxis", "amd")
    assert site.sbatch_args == (
        *("--partition=gpus", "--account=perf", "--exclude=n3,n4", "--cpus-per-gpu=12"),
        *("--time=200", "--mem=0"),
    )
    assert site.gres(4) == ["--gres=gpu:instinct:4"]
    assert site.srun_args == ("--container-writable", "--mpi=none")
    assert site.exclusive
    assert (site.model_cache, site.image_cache, site.image_cache_days) == ("/site/hub", "/site/images", 0)
    assert site.mounts == ("/site/models:/models", "/site/tools:/tools")
    assert site.env == {"TRAFFIC_CLASS": "96"}
    assert site.fabric == {"rdma-devices": "ib0,ib1", "rdma-tc": "96"}
    assert site.host_setup == ("CARDS=ib0,ib1 timeout 90 bash hooks/east.sh",)
    assert site.visible_devices == "ROCR_VISIBLE_DEVICES"
    assert site.preamble == ("export CACHE=/tmp/$SLURM_JOB_ID",)


def test_several_nodes_have_their_own_limit_and_exclusivity():
    site = read().site_of(EAST, curve=curve("org/Big", prefill=object(), decode=object()))
    assert "--time=6:00:00" in site.sbatch_args
    assert not site.exclusive
    assert site.model_path is None


@pytest.mark.parametrize("pattern", ["gpu:{gpus},nic:1", "accelerator:{gpus}"])
def test_any_gres_is_asked_for_as_it_is_written(pattern):
    site = read(FILE.replace("gpu:instinct:{gpus}", pattern)).site_of(EAST)
    assert site.gres(2) == ["--gres=" + pattern.format(gpus=2)]


def test_a_cluster_that_knows_no_gres_is_asked_for_none():
    text = FILE.replace('      gres: "gpu:instinct:{gpus}"\n', "")
    assert read(text).site_of(EAST).gres(2) == ["--gres=gpu:2"]
    assert (
        read(text.replace("single-node-models: staged", "gpus-per-node-directive: false")).site_of(EAST).gres(2) == []
    )


def test_a_staged_model_is_served_from_its_node_local_copy():
    assert read().site_of(EAST, curve=curve("org/Big")).variables({"MODEL": "org/Big"})["MODEL"] == "/nvme/big-copy"
    assert read().site_of(EAST, curve=curve("org/NotBig")).model_path is None
    assert read(FILE.replace("staged", "hub")).site_of(EAST, curve=curve("org/Big")).model_path is None


def test_the_runner_that_takes_a_job_decides_its_cluster_and_partition():
    runners = read()
    assert runners.site_of("mi355x", runner_name="west_1").sbatch_args == ("--partition=lower",)
    assert runners.site_of("west_0").sbatch_args == ("--partition=upper",)
    partitions = [site.sbatch_args[0] for site in runners.sites_of("mi355x", curve())]
    assert partitions == ["--partition=gpus", "--partition=upper", "--partition=lower"]


OWN = f"""\
launch:
  {EAST}:
    container: docker
    model-cache: /mine
    sbatch-args: [--qos=high]
    mounts: [/my/tools:/tools]
    env: {{EXTRA: 1}}
    host-setup: []
"""


def test_an_own_entry_wins_field_by_field_also_after_it_was_stored():
    runners = read(FILE + OWN)
    stored = Runners.model_validate(runners.as_data(), extra="ignore")
    site = stored.site_of(EAST, curve=curve())
    assert site == runners.site_of(EAST, curve=curve())
    assert (site.backend, site.container, site.model_cache, site.host_setup) == ("slurm", "docker", "/mine", ())
    assert (site.sbatch_args[0], site.sbatch_args[-1]) == ("--partition=gpus", "--qos=high")
    assert site.srun_args == ("--mpi=none",)
    assert site.mounts == ("/site/models:/models", "/my/tools:/tools")
    assert site.env == {"TRAFFIC_CLASS": "96", "EXTRA": "1"}


@pytest.mark.parametrize("backend", ["local", "docker"])
def test_without_slurm_only_the_folders_that_this_machine_has_are_used(tmp_path, backend):
    text = FILE.replace("{/site/tools: /tools}", f"{{{tmp_path}: /tools}}\n        workspace-mounts: {{a.json: /a}}")
    assert read(text).site_of(EAST).mounts[-1] == "./a.json:/a"
    site = read(text).site_of(EAST, backend, curve("org/Big"))
    assert site.mounts == (f"{tmp_path}:/tools",)
    assert (site.model_cache, site.model_path, site.host_setup, site.preamble) == (None, None, (), ())
    assert site.fabric["rdma-tc"] == site.env["TRAFFIC_CLASS"] == "96"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gpus-per-node: 8", "gpus-per-node: eight", "whole number"),
        ("east:\n    gpus-per-node", "east:\n    gpus-per-nod", "missing"),
        ("slurm:\n      partition:", "slurm:\n      partiton:", "missing"),
        ("exclusive: false", "exclusive: perhaps", "true or false"),
        ("exclude: [n3, n4]", "exclude: {n3: bad}", "a list"),
        ("cpus-per-gpu: 12", "cpus-per-gpu: 0", "whole number"),
        ("@fabric.rdma-tc", "@fabric.rdma-sl", "rdma-sl"),
        ("@fabric.rdma-tc", "tc=@fabric.rdma-tc", "whole value"),
        ("TRAFFIC_CLASS", "PORT", "sweepgate sets"),
        ("root: nfs", "root: nsf", "nsf"),
        ("dir: big}", "dir: ../big}", "inside"),
        ("{nfs: /models}", "{nsf: /models}", "nsf"),
        ("path: /site/hub", "path: site/hub", "absolute"),
        ("instinct:{gpus}", "instinct:8", "{gpus}"),
        ("models: staged", "models: stage", "stage"),
        ("6:00:00", "six hours", "H:MM:SS"),
        ("scheduler: slurm", "scheduler: slrum", "slrum"),
        ("[--mem=0]", "[mem=0]", "option"),
        ("partitions: [upper, lower]", "partitions: [upper]", "west_1"),
        ("west: [west_0, west_1]", "west: [west_0, west_1, east_0]", "east_0"),
        ("mi355x-spare: []", "cluster:spare: []", "cluster:spare"),
        ("  mi355x-west:\n", "  mi355x-north: {gpus-per-node: 8}\n  mi355x-west:\n", "cluster:mi355x-north"),
    ],
)
def test_a_mistake_is_reported_at_its_line(old, new, message):
    with pytest.raises(InputError) as raised:
        read(FILE.replace(old, new, 1))
    (finding,) = raised.value.findings
    assert message in finding.message + finding.remedy
    assert finding.line == FILE[: FILE.index(old)].count("\n") + 1


def test_what_a_cluster_gives_only_under_slurm_is_named_without_it():
    of_job = job(made_up.curve(runner=EAST, model="org/Big"))
    assert run_warnings([of_job], read(), None) == []
    [warning] = run_warnings([of_job], read(), "local")
    assert "host-setup, preamble, model-cache, model-path, mounts" in warning.message


@pytest.mark.parametrize(("gets_own_nodes", "ran"), [(False, ["host-setup", "before"]), (True, ["before"])])
def test_the_host_setup_runs_only_on_nodes_that_are_ours(tmp_path, monkeypatch, gets_own_nodes, ran):
    names = []
    monkeypatch.setattr(running, "run_site_step", lambda name, *_: names.append(name))
    of_job = job()
    lab = read("launch: {lab: {host-setup: drain, before: mine}}")
    its_session = session(context(tmp_path, of_job, lab=lab))
    its_session.gets_own_nodes = gets_own_nodes
    running._SiteSteps().begin(its_session, step(of_job.points[0]))
    assert names == ran


def test_the_preamble_runs_before_the_script_in_every_back_end(tmp_path):
    (tmp_path / "my script.sh").write_text("echo $CACHE")
    site = Site(preamble=["export CACHE=/tmp/$JOB  # by job"])
    run = ScriptRun(tmp_path, "my script.sh", "image", {"JOB": "7"}, gpus=1)
    command = Host(site).start(run)
    assert subprocess.check_output(command.words, cwd=command.cwd, env=command.env, text=True) == "/tmp/7\n"
    assert Pyxis(site).start(run).words[-3:] == command.words
    assert "export CACHE" in " ".join(Docker(site).start(run).words)


def test_inferencexs_loader_gets_the_file_as_yaml_reads_it(tmp_path):
    (tmp_path / "runners.yaml").write_text(FILE)
    assert load_runner_file(tmp_path / "runners.yaml") == yaml.safe_load(FILE)
