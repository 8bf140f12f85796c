import json
from decimal import Decimal

import pytest
import yaml

from helpers import ROOT, RUNNERS

DATA = ROOT.parent / "shared/data"
real = pytest.mark.skipif(not DATA.exists(), reason="ATOM's and vLLM's own files are not at hand")
JSON_ARGUMENT = '{"a": "it $HOME `x`", "b": [1, 2]}'
NATIVE = {
    "default_scenarios": [{"isl": 1024, "osl": 1024, "concurrency": [4, 64, 512]}],
    "models": [
        {
            "display": "M\n$(id)",
            "path": "org/M-FP8",
            "prefix": "m",
            "runner": "amd-8",
            "env_vars": "A=1\nB=x y",
            "config": {"tp": 8, "extra_args": f"--cfg '{JSON_ARGUMENT}'"},
            "variants": [
                {},
                {
                    "suffix": "-mtp",
                    "extra_args": "--method mtp --enable-dp-attention",
                    "env_vars": "A=2",
                    "conc_min": 64,
                }
                | {"conc_max": 512, "bench_args": "--use-chat-template --burstiness 2", "colour": "red"},
            ],
        }
    ],
}


def imported(repo, kind, *words):
    done = repo.cli("import", kind, *words, "--image", "example/server:v1")
    assert done.code == 0, done.err
    return done


def passes_check(repo):
    repo.commit()
    return repo.cli("check", "--format", "json").json == []


def test_a_native_catalogue(repo, tmp_path):
    repo.write({"../atom/benchmark/models.json": json.dumps(NATIVE), RUNNERS: "# mine\n" + repo.read(RUNNERS)})
    repo.write({"../atom/runner-config.yml": "runners: {amd-8: {gpu_arch: MI355, gpu_count: 8}}"})
    err = imported(repo, "atom", tmp_path / "atom/benchmark/models.json").err
    assert all(lost in err for lost in ("`colour`", "`--burstiness`"))
    plain, mtp = repo.cli("run", "m-*", "--dry-run", "--format", "json").json["jobs"]
    assert [point["id"] for point in plain["points"] + mtp["points"]] == [
        *(f"m-atom/1k1k/tp8/c{conc}" for conc in (4, 64)),
        *(f"m-mtp-atom/1k1k/tp8-dpa-mtp/c{conc}" for conc in (64, 512)),
    ]
    assert (mtp["curve"]["env"], JSON_ARGUMENT in mtp["points"][0]["command"]) == ({"A": "2", "B": "x y"}, True)
    assert repo.read(RUNNERS).startswith("# mine\n")
    assert yaml.safe_load(repo.read(RUNNERS))["hardware"]["amd-8"]["arch"] == "gfx950"
    assert passes_check(repo)


def test_a_second_import_never_loses_edits(repo):
    repo.write({"models.json": json.dumps(NATIVE)})
    for _ in range(2):
        imported(repo, "atom", "models.json")
    repo.write({(name := "benchmarks/single_node/imported/m-atom.sh"): repo.read(name) + "# mine\n"})
    assert "would be lost" in repo.cli("import", "atom", "models.json", "--image", "a:1").err


def test_a_broken_catalogue_writes_nothing(repo):
    repo.commit({"models.json": json.dumps([{"display": "M", "prefix": "m"}], indent=1)})
    assert "models.json:3: error" in repo.cli("import", "atom", "models.json", "--image", "a:1").err
    assert repo.git("status", "--porcelain") == ""


def test_a_vllm_eval(empty_repo):
    text = "model_name: org/m\naccuracy_threshold: 0.9\nnum_questions: 5000\nnum_fewshot: 8\ntolerence: 0.01\n"
    empty_repo.write(
        {
            "m.yaml": text + "server_args: --data-parallel-size 4 -tp=2 --enable-expert-parallel",
            "all.txt": "# x\nm.yaml",
        }
    )
    err = imported(empty_repo, "vllm-eval", "all.txt").err
    assert all(words in err for words in ("its own prompt and scorer", "Did you mean `tolerance`?"))
    [job] = empty_repo.cli("run", "*", "--dry-run", "--format", "json").json["jobs"]
    accuracy, [evaluation] = job["curve"]["accuracy"], job["evals"]
    assert (evaluation["id"], accuracy["tolerance"], accuracy["questions"]) == (
        "m-vllm-gsm8k/8k1k/tp8-ep8-dpa/c100/eval",
        "0.08",
        1319,
    )
    assert "--tensor-parallel-size 2" in " ".join(evaluation["command"])
    assert passes_check(empty_repo)


@real
@pytest.mark.parametrize("folder", ["head", "pr671-first-commit"])
def test_every_real_atom_catalogue_passes_check(empty_repo, folder):
    for path in DATA.glob(f"atom/{folder}/.github/benchmark/*models*.json"):
        out = imported(empty_repo, "atom", path, "--conc", "4").out
        assert (folder, path.name) != ("head", "models.json") or "25 configs with 317 points" in out
    assert passes_check(empty_repo)


@real
def test_a_real_catalogue_change_shows_as_one_config(empty_repo):
    catalogue = ".github/benchmark/oot_benchmark_models.json"
    imported(empty_repo, "atom", DATA / "atom/pr671-parent" / catalogue)
    empty_repo.commit()
    imported(empty_repo, "atom", DATA / "atom/pr671-first-commit" / catalogue)
    [change] = empty_repo.cli("plan", "--affected", "--format", "json").json["changes"]
    assert change["config"] == ["Unset env ATOM_USE_FLYDSL_GDR"]


@real
def test_real_vllm_evals_keep_their_floors(empty_repo):
    expected = json.loads((DATA / "vllm-evals/expected.json").read_text())["configs"]
    imported(empty_repo, "vllm-eval", *(DATA / "vllm-evals/tests/evals/gsm8k/configs" / name for name in expected))
    gates = [job["curve"]["accuracy"] for job in empty_repo.cli("plan", "*", "--format", "json").json["jobs"]]
    assert [float(Decimal(g["threshold"]) - Decimal(g["tolerance"])) for g in gates] == [
        e["floor"] for e in expected.values()
    ]
    assert passes_check(empty_repo)
