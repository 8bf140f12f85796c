"""From a server's arguments to a config and a launch script, and into a repository."""

import os
import re

import pytest
import yaml

from helpers import RUNNERS
from sweepgate.base.findings import InputError
from sweepgate.base.git import Git
from sweepgate.config.project import Project
from sweepgate.config.tree import Tree
from sweepgate.importing.configs import config_of, master_text
from sweepgate.importing.keys import with_unique_keys
from sweepgate.importing.recipe import Recipe, slug
from sweepgate.importing.runners import runners_text
from sweepgate.importing.scripts import script_of
from sweepgate.importing.writing import write_import


def recipe(arguments="", engine="vllm", key="m", title="M", model="org/M"):
    return Recipe(key, title, engine, model, "amd-8", arguments.split(), env={}, workloads={(1024, 128): [4, 8]})


def project_of(repo):
    return Project(Tree(Git(repo.path)))


@pytest.mark.parametrize(
    ("engine", "arguments", "fields"),
    [
        ("vllm", "", {"tp": 1}),
        ("vllm", "-tp 8 --seed -1 --tensor_parallel_size=4", {"tp": 4}),
        ("vllm", "--tp 2 -pp 2", {"tp": 2, "pp": 2}),
        ("vllm", "-pp 1 --ep 1 -dp 1", {"tp": 1}),
        ("vllm", "-tp 2 -dp 3", {"tp": 6, "dp-attn": True}),
        ("vllm", "-tp 2 -dp 2 --enable-expert-parallel", {"tp": 4, "ep": 4, "dp-attn": True}),
        ("sglang", "--tp-size 8 --ep-size 2 --enable-expert-parallel", {"tp": 8, "ep": 2}),
        ("sglang", "--tp-size 8 --dp-size 4 --enable-dp-attention", {"tp": 8, "dp-attn": True}),
        ("sglang", "--tp-size 2 --dp-size 4", {"tp": 8, "dp-attn": True}),
        ("atom", "-tp 2 -dp 4 --enable-dp-attention", {"tp": 8, "dp-attn": True}),
        ("atom", "--method eagle3", {"tp": 1, "spec-decoding": "mtp"}),
        ("sglang", "--speculative-algorithm EAGLE", {"tp": 1, "spec-decoding": "mtp"}),
        ("vllm", "--methodical", {"tp": 1}),
    ],
)
def test_the_topology_that_arguments_ask_for(engine, arguments, fields):
    assert recipe(arguments, engine).topology().config_fields() == fields


def test_flags_that_a_field_stands_for_follow_that_field():
    source = recipe("-tp 2 --port 1 -dp 4 --ep 8 -pp 2 --method mtp --draft-model d --x $y", title="M\n two")
    source.client_options = ["--warmups", "1"]
    assert script_of(source).splitlines() == [
        "# M two",
        'source "${BASH_SOURCE%/*}/../../sweepgate.sh"',
        "",
        "args=(",
        "    --tensor-parallel-size $((TP / 4))",
        '    -pp "$PP_SIZE"',
        "    --x '$y'",
        ")",
        "if [[ $DP_ATTENTION == true ]]; then args+=(-dp 4); fi",
        'if ((EP_SIZE > 1)); then args+=(--ep "$EP_SIZE"); fi',
        "if [[ $SPEC_DECODING != none ]]; then args+=(--method mtp --draft-model d); fi",
        "",
        "client --warmups 1",
        'serve vllm serve "$MODEL" --port "$PORT" "${args[@]}"',
    ]


def test_a_flag_whose_field_is_off_is_always_passed():
    assert script_of(recipe("--enable-expert-parallel -dp 1", "atom")).splitlines()[3:] == [
        "args=(",
        '    -tp "$TP"',
        "    --enable-expert-parallel",
        "    -dp 1",
        ")",
        "",
        'serve python3 -m atom.entrypoints.openai_server --model "$MODEL" --server-port "$PORT" "${args[@]}"',
    ]


def test_a_config_is_written_as_people_write_it():
    assert master_text([recipe("-tp 2", model="org/Big_M-FP8")], "server:v1").splitlines() == [
        "m:",
        "  image: server:v1",
        "  model: org/Big_M-FP8",
        "  model-prefix: big-m-fp8",
        "  precision: fp8",
        "  framework: vllm",
        "  runner: amd-8",
        "  script: benchmarks/single_node/imported/m.sh",
        "  scenarios:",
        "    fixed-seq-len:",
        "    - isl: 1024",
        "      osl: 128",
        "      search-space:",
        "      - {tp: 2, conc-list: [4, 8]}",
    ]


@pytest.mark.parametrize(
    ("model", "key", "precision"),
    [("org/M-MXFP4", "m-fp8", "fp4"), ("org/M", "m-int4", "int4"), ("org/M", "m", "native")],
)
def test_the_precision_comes_from_the_model_and_then_from_the_key(model, key, precision):
    assert config_of(recipe(model=model, key=key), "")["precision"] == precision


def test_a_slug_keeps_letters_digits_and_inner_dots():
    assert slug(".Qwen3.5 (TP 8)") == "qwen3.5-tp-8"


def test_a_repeat_is_dropped_and_a_namesake_is_renamed():
    first = recipe("-tp 1")
    repeat = recipe("-tp 1", title="Only another title")
    other_config = recipe("-tp 2", title="Two")
    other_script = recipe("-tp 1 --eager", title="Two")
    assert with_unique_keys([first, repeat, other_config, other_script]) == [first, other_config, other_script]
    assert (first.key, other_config.key) == ("m", "two-vllm")
    assert re.fullmatch("m-[0-9a-f]{6}", other_script.key)


def test_new_labels_join_a_bare_runners_file(empty_repo):
    empty_repo.write({RUNNERS: "lab: [lab_0]\n"})
    project = project_of(empty_repo)
    assert runners_text(project, ["lab"], {}) == "lab: [lab_0]\n"
    docker = {"backend": "docker", "gpu-vendor": "amd"}
    text = runners_text(project, ["lab", "a", "b"], {"a": {"gpus-per-node": 4}, "b": {}})
    assert yaml.safe_load(text) == {
        "labels": {"lab": ["lab_0"], "a": [], "b": []},
        "hardware": {"a": {"gpus-per-node": 4}},
        "launch": {"a": docker, "b": docker},
    }


def test_only_imported_files_without_uncommitted_edits_are_replaced(empty_repo):
    def write():
        return write_import(project_of(empty_repo), "My ATOM", [recipe()], "server:v1", {})

    script = "benchmarks/single_node/imported/m.sh"
    empty_repo.write({"benchmarks/sweepgate.sh": "mine"})
    assert write() == ".github/configs/my-atom-master.yaml"
    assert os.access(empty_repo.path / script, os.X_OK)
    assert empty_repo.read("benchmarks/sweepgate.sh") == "mine"
    as_imported = empty_repo.read(script)

    empty_repo.commit({script: as_imported + "# committed\n"})
    write()
    assert empty_repo.read(script) == as_imported

    empty_repo.write({script: as_imported + "# not committed\n"})
    with pytest.raises(InputError, match="would be lost"):
        write()

    empty_repo.commit({script: "# mine\n"})
    with pytest.raises(InputError, match="no import wrote it"):
        write()


def test_an_import_that_gives_an_invalid_config_writes_nothing(empty_repo):
    with pytest.raises(InputError):
        write_import(project_of(empty_repo), "atom", [recipe("-tp=-1")], "server:v1", {})
    assert empty_repo.git("status", "--porcelain") == ""
