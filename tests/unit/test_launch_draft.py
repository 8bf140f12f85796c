"""The draft of `launch` that `init` reads from a fork's launchers. Each draft is loaded, and asked about jobs."""

import pytest
import yaml

from helpers import RUNNERS
from made_up import curve
from made_up_jobs import multi_node_curve
from sweepgate.adopt.launchers.draft import launch_draft
from sweepgate.config.document import parse
from sweepgate.config.model import validate_document
from sweepgate.config.project import Project
from sweepgate.config.runners import Runners

DRAFT = ".github/configs/launch.draft.yaml"
LABELS = "labels: { lab: [east_0], both: [east_0, west_0], far: [north_0] }\n"
SRUN = "srun --container-image=$IMAGE --container-mounts=$GITHUB_WORKSPACE:/workspace/,$CACHE:$HF_HUB_CACHE bash x.sh\n"
EAST = """\
QUEUE="${QUEUE:-batch}"
if [[ "$IS_MULTINODE" == "true" ]]; then
    deploy --partition wide
else
    CACHE=/nvme/hub
    if [[ ( $FRAMEWORK == vllm || $FRAMEWORK == atom ) && $MODEL == big/* ]]; then CACHE=/nfs/hub; fi
    case "$IMAGE" in
        *editable*) PLACE=/ix ;;
        *) PLACE=/workspace ;;
    esac
    [[ $FRAMEWORK != sglang ]] && HOME_FLAG=" --container-mount-home"
    STAGED=(One Two)
    if [[ " ${STAGED[*]} " == *" ${MODEL##*/} "* ]]; then
        export MODEL_PATH="/staged/${MODEL##*/}"
    elif [[ $PRECISION == int4 ]]; then
        if [[ -d /fast ]]; then export MODEL_PATH=/fast/m; else export MODEL_PATH=/slow/m; fi
    fi
    ID=$(salloc -p $QUEUE --gres=gpu:h200:$GPU_COUNT --time=90 --no-shell --job-name="$RUNNER_NAME" | grep -o '[0-9]*')
    export ENGINE_CACHE=/nfs/engine SCRATCH=/tmp/$ID
    srun --jobid=$ID bash -c "docker stop all"
    srun --jobid=$ID --mpi=none --container-image=/images/$(echo "$IMAGE" | tr / _).sqsh $HOME_FLAG \\
        --container-mounts=$GITHUB_WORKSPACE:$PLACE,$CACHE:$HF_HUB_CACHE,$MODEL_PATH:$MODEL_PATH,/a:/b \\
        --export=ALL,PORT=8888,NET=eth0 bash benchmarks/single_node/${EXP_NAME%%_*}.sh
    rm -f dumps.*
fi
"""
WEST = """\
ARGS=(--privileged --ulimit memlock=-1)
export MODEL_PATH=/weights/m
export MODEL="$MODEL_PATH"
docker run --rm --network=host "${ARGS[@]}" -v $HOME/hub:$HF_HUB_CACHE -v "$GITHUB_WORKSPACE:/workspace/" \\
    -e MODEL -e LEVEL="a: b" -e HF_TOKEN=$HF_TOKEN -e OTHER_TOKEN=0123456789abcdef0123 $IMAGE x.sh
"""


@pytest.fixture
def drafted(empty_repo, monkeypatch):
    def draft(east=EAST, labels=LABELS):
        empty_repo.write({RUNNERS: labels, "runners/launch_east.sh": east, "runners/launch_west.sh": WEST})
        monkeypatch.chdir(empty_repo.path)
        return launch_draft(Project.here()).get(DRAFT, b"").decode()

    return draft


def site(text, label="lab", node=None, served=None, **fields):
    runners = validate_document(Runners, parse("runners.yaml", (LABELS + text).encode()))
    served = served or curve().model_copy(update={"framework": "vllm"} | fields)
    return runners.site_of(label, curve=served, runner_name=node)


def test_a_slurm_launcher(drafted):
    found = site(drafted())
    assert (found.backend, found.container, found.gpu_type, found.image_cache) == ("slurm", "pyxis", "h200", "/images")
    assert (found.sbatch_args, found.srun_args) == (("--partition=batch", "--time=90"), ("--mpi=none",))
    assert (found.mounts, found.env) == (("/a:/b",), {"NET": "eth0", "ENGINE_CACHE": "/nfs/engine"})
    assert (found.launcher, found.launcher_for) == (("bash", "runners/launch_east.sh"), "multi-node")


@pytest.mark.parametrize(
    ("fields", "setting", "value"),
    [
        ({"model": "big/One"}, "model_cache", "/nfs/hub"),
        ({"model": "big/One", "framework": "sglang"}, "model_cache", "/nvme/hub"),
        ({"image": "a/editable:1"}, "workspace", "/ix"),
        ({}, "workspace", "/workspace"),
        ({}, "mount_home", True),
        ({"framework": "sglang"}, "mount_home", False),
        ({"model": "a/Two", "precision": "int4"}, "model_path", "/staged/Two"),
        ({"precision": "int4"}, "model_path", "/slow/m"),
        ({}, "model_path", None),
    ],
)
def test_what_a_launcher_chooses_by_job_becomes_overrides(drafted, fields, setting, value):
    assert getattr(site(drafted(), **fields), setting) == value


def test_multi_node_jobs_get_the_launcher_without_the_others_variables(drafted):
    found = site(drafted(), served=multi_node_curve())
    assert (found.launcher[-1], found.env) == ("runners/launch_east.sh", {})


def test_a_label_of_two_sites_goes_by_the_runners_name(drafted):
    text = drafted()
    assert site(text, "both", "east_0").backend == "slurm"
    west = site(text, "both", "west_0")
    assert (west.backend, west.docker_args) == ("docker", ("--privileged", "--ulimit=memlock=-1"))
    assert (west.model_cache, west.env) == ("~/hub", {"LEVEL": "a: b"})
    assert west.variables({"MODEL": "a/b"})["MODEL"] == "/weights/m"
    assert "0123456789" not in text


def test_what_could_not_be_told_is_marked_and_no_command_is_taken_over(drafted):
    text = drafted()
    assert "model-path: /slow/m # TODO: a guess. What is on the node decides, at line 16." in text
    assert "# TODO: SCRATCH: /tmp/$(...)" in text
    assert '`before`.\n    #   line 20: srun --jobid=$ID bash -c "docker stop all"' in text
    assert "`after`.\n    #   line 24: rm -f dumps.*" in text
    assert "there is no runners/launch_north.sh" in text
    assert (site(text).before, site(text).after, "deploy" in text) == ((), (), False)


@pytest.mark.parametrize(
    "launcher",
    ["", "tool apply -f $CONFIG_FILE", SRUN.replace("$GITHUB_WORKSPACE", "/tmp/sent"), "if [[ ; then", b"\xff\0("],
    ids=["empty", "outside-tool", "no-shared-disk", "not-bash", "binary"],
)
def test_a_launcher_that_launch_cannot_replace_keeps_every_job(drafted, launcher):
    text = drafted(launcher)
    assert site(text).launcher_for == site(text, "both", "west_0").launcher_for == "all"


def test_labels_that_have_an_entry_are_left_out(drafted):
    assert "\n  lab:" not in drafted(labels=LABELS + "launch: { lab: {} }")
    assert drafted(labels=LABELS + "launch: { lab: {}, both: {} }") == ""


def test_init_writes_the_draft_once_and_runs_no_launcher(repo, tmp_path):
    repo.write({RUNNERS: "labels:\n  lab: [lab_0]\n"})  # as in a fork, with no `launch` yet
    repo.commit({"runners/launch_lab.sh": f"touch {tmp_path}/ran\nCACHE=/hub$(touch {tmp_path}/ran)\n{SRUN}"})
    assert f"{DRAFT} is a draft" in repo.cli("init").err
    assert (repo.git("diff"), (tmp_path / "ran").exists()) == ("", False)
    repo.write({DRAFT: "mine"})
    repo.cli("init")
    assert repo.read(DRAFT) == "mine"


def test_a_label_that_a_cluster_describes_needs_no_draft(drafted):
    labels = (
        "labels: { lab: [east_0], cluster:east: [east_0], far: [west_0] }\nclusters: { east: { gpus-per-node: 8 } }\n"
    )
    text = drafted(labels=labels)
    assert list(yaml.safe_load(text)["launch"]) == ["far"]
    assert "sweepgate.yaml" in text
    assert drafted(labels=labels.replace(", far: [west_0]", "")) == ""
