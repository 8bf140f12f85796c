"""What a dry run and `check` make of single-node recipes."""

import json

import pytest
import yaml

from helpers import MASTER, RUNNERS, SETTINGS, config, entry, workers
from recipe_rig import CONFIGS, FOLDER, RECIPE, after, agentic, attempt, dry_run, master, role

GOLDEN = "infx/golden_al_distribution"
LENGTHS = {
    f"{GOLDEN}/identities.yaml": (
        "plain: {select: {model_prefixes: [m], method: mtp}}\n"
        "sampled: {select: {model_prefixes: [m], method: mtp, draft_sample: greedy}}\n"
    ),
    f"{GOLDEN}/plain.yaml": "source_run: x\nm: {thinking_on: {2: 2.25}, thinking_off: {2: 1.5}}\n",
    f"{GOLDEN}/sampled.yaml": "m: {thinking_on: {2: 2.75}}\n",
}
BY_CONCURRENCY = """\
base:
  roles: {agg: {args: {max-num-seqs: 8}}}
zip_override_all:
  roles: {agg: {args: {max-num-seqs: [8, 8, 16]}}}
  benchmark: {env: {CONC: [1, 2, 4]}}
"""
OWN_FIELD = "own: {fields: {batch: {type: integer}}}"
THREE_POINTS = master("tp: 1, conc-list: [1, 2, 4]")


def test_arguments_become_sorted_words(repo):
    args = "z_flag: true, off-flag: false, nothing: null, sizes: [1, 2], zero: 0, text: 'a b;$X', nested: {a: true}"
    point = dry_run(repo, role(args, "env: {A: on, B: 1.10, WHERE: '{node_id}{other}'}") + "environment: {A: '2'}")[0]
    assert point["command"] == [
        *["vllm", "serve", "org/alpha", "--served-model-name", "alpha", "--host", "127.0.0.1", "--port", "8888"],
        *["--nested", '{"a":true}', "--sizes", "1", "2", "--text", "a b;$X", "--z-flag", "--zero", "0"],
    ]
    assert point["env"] == {"A": "2", "B": "1.10", "WHERE": "0{other}"}
    assert point["client"] == ["--served-model=alpha"]


def test_the_configs_variables_go_before_the_recipes_and_those_before_the_runners(repo):
    repo.write({RUNNERS: "labels: {lab: [a]}\nlaunch: {lab: {env: {A: runner, B: runner, C: runner}}}"})
    point = dry_run(repo, role(more="env: {B: recipe, C: recipe}"), master(env={"C": "config"}))[0]
    assert point["env"] == {"A": "runner", "B": "recipe", "C": "config"}


def test_a_key_with_its_own_hyphen_and_a_switch_in_any_spelling_are_followed(repo):
    point = dry_run(repo, role("-ngl: 9") + "benchmark: {env: {USE_CHAT_TEMPLATE: True}}")[0]
    assert (after(point, "-ngl"), point["client"][-1]) == ("9", "--use-chat-template")


def test_atom_keeps_its_spelling_and_joins_its_connectors(repo):
    args = "kv_cache_dtype: fp8, extra-kv-connectors: [{kv_connector: a}, {kv_connector: b, size: 2}]"
    point = dry_run(repo, role(args), master("tp: 4, conc-list: [1]", framework="atom"))[0]
    assert (after(point, "-tp"), after(point, "--kv_cache_dtype")) == ("4", "fp8")
    connectors = [{"kv_connector": "a"}, {"kv_connector": "b", "size": 2}]
    assert json.loads(after(point, "--kv-transfer-config")) == {"kv_connector": "multi", "connectors": connectors}


def test_trtllm_gets_a_file_with_typed_values_and_an_eval_its_context(repo):
    recipe = role("max_seq_len: 100, kv: {share: 0.5, name: '1'}", "extra_args: [--more]")
    point, evaluation = dry_run(repo, recipe, master("tp: 1, conc-list: [16]", framework="trt", isl=8192, osl=1024))
    assert point["command"][-1] == "--more"
    stated = {"kv": {"share": 0.5, "name": "1"}, "max_seq_len": 100}
    assert yaml.safe_load(point["files"][after(point, "--config")]) == stated
    room = {"max_seq_len": 9472, "max_num_tokens": 9472}
    assert yaml.safe_load(evaluation["files"][after(point, "--config")]) == stated | room


def test_points_share_a_server_while_their_variants_serve_alike(repo):
    points = dry_run(repo, BY_CONCURRENCY, THREE_POINTS)
    assert [point["server"] for point in points] == [1, 1, 2]
    assert points[1]["recipe"] == f"{RECIPE}:zip_override_all[1]"


def test_a_set_up_script_that_reads_the_concurrency_gets_a_server_for_each(repo):
    repo.write({f"{CONFIGS}/patches/s.sh": "echo $((CONC * 2))\n"})
    points = dry_run(repo, "setup_script: s.sh")
    assert [point["server"] for point in points] == [1, 2]
    assert points[0]["setup"] == [["setup", "bash", "/configs/patches/s.sh"]]


@pytest.mark.parametrize(
    ("framework", "args", "simulated"),
    [
        ("sglang", "speculative-algorithm: EAGLE, speculative-num-steps: 2", '"SGLANG_SIMULATE_ACC_LEN": "2.25"'),
        ("atom", "method: mtp, num-speculative-tokens: 2, spec_decode_acceptance_length: 9", 'length", "2.25"'),
        ("trt", "speculative_config: {decoding_type: MTP, max_draft_len: 2}", 'ACCEPTED_TOKENS": "1.25"'),
        ("vllm", "speculative-config: {method: mtp, num_speculative_tokens: 2, draft_sample_method: greedy}", ":2.75"),
    ],
)
def test_agentic_throughput_simulates_the_measured_acceptance_and_its_eval_none(repo, framework, args, simulated):
    repo.write(LENGTHS)
    point, evaluation = dry_run(repo, role(args), agentic(framework=framework))
    assert simulated in json.dumps([point["command"], point["env"]])
    assert "skipped" not in evaluation

    point, evaluation = dry_run(repo, role(args) + "benchmark: {acceptance: real}", agentic(framework=framework))
    assert (point["command"], point["env"]) == (evaluation["command"], evaluation["env"])


def test_a_fixed_length_point_that_speculates_verifies_for_real_on_chat_prompts(repo):
    recipe = role("speculative-algorithm: EAGLE", "env: {SGLANG_SIMULATE_ACC_LEN: '3'}")
    point = dry_run(repo, recipe, master("tp: 1, conc-list: [1], spec-decoding: mtp", framework="sglang"))[0]
    assert point["env"] == {}
    assert "--use-chat-template" in point["client"]


def test_a_replay_follows_the_recipes_variables_and_its_share_of_memory(repo):
    recipe = role("""kv-transfer-config: '{"bytes": "@dram.per-gpu-bytes"}', tp: 4""", "env: {GB: '@dram.total-gb'}")
    recipe += "benchmark: {env: {WEKA_LOADER_OVERRIDE: org/traces, AIPERF_MAX_CONTEXT_LENGTH: 99, AIPERF_X: y}}"
    offloading = "tp: 4, conc-list: [2], kv-offloading: dram, kv-offload-backend: {name: x}"
    point = dry_run(repo, recipe, agentic(offloading, "dram-utilization: 0.5,"))[0]
    assert point["env"] == {"GB": "262"}
    assert json.loads(after(point, "--kv-transfer-config")) == {"bytes": 65_500_000_000}
    assert point["replay"]["traces"] == "org/traces"
    assert {"--harness-option=--max-context-length", "--harness-env=AIPERF_X=y"} <= set(point["client"])


def test_extra_inputs_in_json_stay_one_word(repo):
    recipe = """benchmark: {env: {AIPERF_EXTRA_INPUTS: '{"a": 1}', TOKENIZER: %s}}""" % ("t" * 300)
    assert '--harness-option={"a": 1}' in dry_run(repo, recipe, agentic("tp: 1, conc-list: [2]"))[0]["client"]


def test_a_router_and_a_store_are_started_beside_the_server(repo):
    recipe = role("data-parallel-size: 2") + "frontend: {type: vllm-router, args: {policy: p}, container_image: r:1}\n"
    recipe += "services: [{name: store, type: mooncake-master, options: {store_config: {protocol: tcp}}}]"
    point = dry_run(repo, recipe, master("tp: 2, dp-attn: true, conc-list: [1]"))[0]
    store, image, router = point["setup"]
    assert (store[:3], image) == (["side", "store", "mooncake_master"], ["image", "router", "r:1"])
    assert router[router.index("--worker-urls") + 1] == f"http://127.0.0.1:{after(point, '--port')}"
    assert router[-4:] == ["--intra-node-data-parallel-size", "2", "--policy", "p"]
    assert json.loads(point["files"][point["env"]["MOONCAKE_CONFIG_PATH"]])["protocol"] == "tcp"


OWN_COMMAND = "engine: {command: [serve, '{port}']}\n"
SPECULATING = master("tp: 1, conc-list: [1], spec-decoding: mtp")
MISTAKES = {
    "another model": ("model: {path: 'hf:org/beta'}", None, "`hf:org/beta`"),
    "another model among the arguments": (role("model: org/beta"), None, "`org/beta`"),
    "another image": ("model: {container: example/server:v2}", None, "server:v2"),
    "other GPUs": (role(more="gpus: 2"), None, "`gpus` is 2"),
    "another tp, by its short name": (role("tp: 2"), None, "`tp` is 2"),
    "two names of one setting": (role("tp: 1, tensor_parallel_size: 2"), None, "contradicts"),
    "experts that are not spread": (role("tp: 2"), master("tp: 2, ep: 2, conc-list: [1]"), "expert-parallel"),
    "another engine": ("engine: sglang", None, "`engine` is sglang"),
    "an unknown engine": ("engine: fast", master(framework="fast"), "`engine.command`"),
    "another role": ("roles: {decode: {}}", None, "roles is decode"),
    "no speculation": (role(), SPECULATING, "speculative decoding is off"),
    "broken JSON": (role("speculative-config: '{a}'"), SPECULATING, "not JSON"),
    "no variant for a point": (BY_CONCURRENCY, master("tp: 1, conc-list: [8]"), "the config means 8"),
    "two variants for a point": (BY_CONCURRENCY + "override_b: {}", None, "alike"),
    "a misspelt field": ("enviroment: {A: b}", None, "Did you mean `environment`"),
    "a field that we cannot apply": ("profiling: {type: nsys}", None, "`profiling`"),
    "another benchmark": ("benchmark: {command: python mine.py}", None, "`command`"),
    "a front end that we lack": ("frontend: {type: dynamo}", None, "dynamo"),
    "a service that we lack": ("services: [{name: a, type: ray}]", None, "ray"),
    "no set-up script": ("setup_script: ../../../../sweepgate.sh", None, "does not have"),
    "no such fabric": (role(more="env: {A: '@fabric.rdma-tc'}"), None, "@fabric.rdma-tc"),
    "a reference in a text": (role("a: 'x@fabric.rdma-tc'"), None, "longer text"),
    "a bad client option": ("benchmark: {client: [--promts=3]}", None, "--promts"),
    "a switch that is neither": ("benchmark: {env: {USE_CHAT_TEMPLATE: 1}}", None, "true or false"),
    "another kind of speculation": ("benchmark: {env: {SPEC_DECODING: draft_model}}", SPECULATING, "means mtp"),
    "a simulation that cannot be had": ("benchmark: {acceptance: simulated}", None, "nothing is simulated"),
    "more GPUs for ATOM": (role("data-parallel-size: 2"), master(framework="atom"), "`data-parallel-size` is 2"),
    "more GPUs for TRT-LLM": (role(more="extra_args: [--tp_size=2]"), master(framework="trt"), "--tp_size"),
    "a service on a node of its own": (
        "services: [{name: a, command: [b], placement: {node: dedicated}}]",
        None,
        "has only one",
    ),
    "a table that nothing reads": (role(), master(env={"EXTRA_AITER_TABLE": "t.csv"}), "EXTRA_AITER_TABLE"),
    "no acceptance length": (role("speculative-config: {method: mtp}"), agentic(), "acceptance: real"),
    "an own command without the port": ("engine: {command: [serve]}", None, "{port}"),
    "an own command that does not vouch for tp": (OWN_COMMAND, master("tp: 2, conc-list: [1]"), "benchmark.env.TP"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_found_before_anything_starts(repo, mistake):
    recipe, config, said = MISTAKES[mistake]
    done = attempt(repo, recipe, config)
    assert done.code == 1
    assert done.err.startswith(f"{RECIPE}:")
    assert said in done.err


def test_check_finds_what_a_run_would_and_a_missing_recipe_at_its_entry(repo):
    other = config("beta", "tp: 1, conc-list: [1, 2], srt-recipe: b.yaml")
    repo.commit({RECIPE: "slurm: {time_limit: 5}\n" + role("tp: 2"), MASTER: master() + other})
    found = [(each["file"], each["line"], each["rule"]) for each in repo.cli("check", "--format", "json").json]
    assert found == [(MASTER, 26, "recipe"), (RECIPE, 4, "recipe")]


def test_a_harmless_field_is_named_by_check_and_the_dry_run(repo):
    repo.commit({RECIPE: "observability: {enabled: false}\nslurm: {time_limit: 5}\n", MASTER: master()})
    [finding] = repo.cli("check", "--format", "json").json
    assert (finding["severity"], finding["line"]) == ("warning", 2)
    assert "# `slurm` is not applied" in repo.cli("run", "alpha", "--dry-run").out


def test_a_multi_node_recipe_gives_its_node_count_and_must_have_the_configs_gpus(repo):
    path = "benchmarks/multi_node/srt-slurm-recipes/a.yaml"
    roles = "roles: {prefill: {nodes: 1, workers: 1, gpus: 8}, decode: {nodes: 2, workers: 1, gpus: 8}}"
    repo.commit({path: roles, MASTER: master(f"{workers()}, conc-list: [1]", multinode=True, disagg=True)})
    [row] = repo.generate("test-config", "--config-keys", "alpha", "--no-evals").json
    assert row["node-count"] == 3

    repo.write({path: roles.replace("nodes: 2, workers: 1", "nodes: 2, workers: 2")})
    assert "the number of GPUs is 24, but the config means 16" in attempt(repo).err


def test_plan_warns_of_a_missing_recipe(repo):
    repo.write({MASTER: master()})
    done = repo.cli("plan", "alpha")
    assert (done.code, done.err.count(f"there is no recipe {RECIPE}")) == (0, 1)


@pytest.mark.parametrize(
    ("recipe", "fields", "rule", "said"),
    [
        ("frontend: {type: smg, container_image: 'r:latest'}", {}, "unpinned-source", "r:latest"),
        ("frontend: {type: smg, args: {port: 1}}", {}, "recipe", "`frontend.args.port` is not applied"),
        (role(), {"env": {"SGLANG_SIMULATE_ACC_LEN": "2"}}, "simulated-eval", "SGLANG_SIMULATE_ACC_LEN=2"),
        (role(), {"batch": 2}, "unused-setting", "`batch`"),
    ],
)
def test_check_finds_in_a_recipe_what_it_finds_in_a_script(repo, recipe, fields, rule, said):
    repo.commit({RECIPE: recipe, MASTER: master(**fields), SETTINGS: OWN_FIELD})
    [finding] = repo.cli("check", "--all", "--format", "json").json
    assert finding["rule"] == rule
    assert said in finding["message"]


def test_a_moving_image_that_the_base_has_too_is_forgiven(repo):
    repo.commit({RECIPE: "frontend: {type: smg, container_image: 'r:latest'}", MASTER: master()})
    repo.branch(add=entry("alpha"))
    [finding] = repo.cli("check", "--base-ref", "main", "--format", "json").json
    assert (finding["rule"], finding["severity"]) == ("unpinned-source", "warning")


def test_an_own_field_chooses_a_variant(repo):
    recipe = "base: {}\nzip_override_a: {roles: {agg: {args: {size: [8, 16]}}}, benchmark: {env: {BATCH: [1, 2]}}}"
    repo.commit({RECIPE: recipe, MASTER: master(batch=2), SETTINGS: OWN_FIELD})
    assert after(dry_run(repo)[0], "--size") == "16"
    assert repo.cli("check", "--format", "json").json == []


def test_an_engine_that_we_do_not_know_goes_to_a_launcher_and_its_edits_are_seen(repo):
    runners = "labels: {lab: [a]}\nlaunch: {lab: {launcher: [submit], launcher-for: all}}"
    repo.commit({RECIPE: BY_CONCURRENCY, MASTER: master(framework="tokenspeed"), RUNNERS: runners})
    assert [point["command"] for point in dry_run(repo)] == [["submit"], ["submit"]]
    repo.branch({RECIPE: BY_CONCURRENCY.replace("[8, 8", "[4, 8")})
    assert repo.planned("--affected")


def test_each_file_that_a_variant_names_is_part_of_it(repo):
    recipe = role(f"a: t/a.jinja, b: /workspace/t/b.jinja, c: {'x.' * 200}", "env: {PYTHONPATH: /infmax-workspace/lib}")
    recipe += """services: [{name: s, command: [python3, side.py], preamble: "true\\n/configs/first"}]"""
    named = ["side.py", f"{CONFIGS}/first", "t/a.jinja", "t/b.jinja"]
    repo.commit({RECIPE: recipe, MASTER: master()} | dict.fromkeys([*named, "lib/m.py"], "a = 1\n"))
    before = keys_of(repo)
    repo.branch({"lib/m.py": "a = 2\n"})
    assert set(before).isdisjoint(keys_of(repo))

    repo.write(dict.fromkeys(named, "a = 2\n"))
    [change] = repo.cli("plan", "--affected", "--format", "json").json["changes"]
    assert set(named) <= set(change["files"])


@pytest.fixture
def served(repo):
    files = {RECIPE: BY_CONCURRENCY.replace("base:", "base:\n  setup_script: s.sh"), MASTER: THREE_POINTS}
    repo.commit(files | {f"{CONFIGS}/s.sh": "python3 /configs/fix.py\n", f"{CONFIGS}/fix.py": "print(1)\n"})
    repo.git("checkout", "-qb", "pr")
    return repo


def keys_of(repo):
    return [point["reuse-key"] for point in dry_run(repo)]


def test_an_edit_to_one_variant_is_shown_needs_an_entry_and_keeps_the_other_points_results(served):
    before = keys_of(served)
    served.write({RECIPE: served.read(RECIPE).replace("16]", "32]")})
    [change] = served.cli("plan", "--affected", "--format", "json").json["changes"]
    assert change["files"] == [RECIPE]
    assert [(diff["removed"], diff["added"]) for diff in change["commands"]] == [
        (["--max-num-seqs 16"], ["--max-num-seqs 32"])
    ]
    assert [old == new for old, new in zip(before, keys_of(served), strict=True)] == [True, True, False]

    assert "unlisted-change" in served.cli("check").err + served.cli("check").out
    served.branch(add=entry("alpha"))
    assert served.cli("check").code == 0


def test_moving_renaming_and_reformatting_change_nothing(served):
    before = keys_of(served)
    data = yaml.safe_load(served.read(RECIPE).replace("zip_override_all", "zip_override_each"))
    data["override_spare"] = {"name": "spare", "benchmark": {"env": {"CONC": 64}}}
    (served.path / RECIPE).unlink()
    served.write(
        {f"{FOLDER}/b.yaml": "# A note.\n" + yaml.safe_dump(data), MASTER: THREE_POINTS.replace("a.yaml", "b.yaml")}
    )
    assert served.planned("--affected") == []
    assert keys_of(served) == before
    assert all(before)


@pytest.mark.parametrize(
    "files",
    [
        {f"{CONFIGS}/fix.py": "print(2)\n"},
        {"configs/srt-recipes/fixed-sequence-single.yaml": "environment: {A: b}\n"},
    ],
)
def test_what_a_recipe_runs_or_lies_over_is_part_of_it(served, files):
    before = keys_of(served)
    served.write(files)
    [change] = served.cli("plan", "--affected", "--format", "json").json["changes"]
    assert change["files"] == list(files)
    assert set(before).isdisjoint(keys_of(served))


def test_an_emptied_block_is_no_change(repo):
    repo.commit({RECIPE: "name: a", MASTER: master()})
    repo.branch({RECIPE: "benchmark:\n  env:\n"})
    assert repo.planned("--affected") == []


def test_a_new_acceptance_length_is_a_change(repo):
    recipe = role("speculative-config: {method: mtp, num_speculative_tokens: 2}")
    repo.commit({RECIPE: recipe, MASTER: agentic()} | LENGTHS)
    repo.branch({f"{GOLDEN}/sampled.yaml": "m: {thinking_on: {2: 2.5}}\n"})
    assert repo.planned("--affected") == []
    repo.branch({f"{GOLDEN}/plain.yaml": "m: {thinking_on: {2: 2.5}}\n"})
    assert repo.planned("--affected")


def test_append_only_may_add_a_variant_and_may_not_edit_an_old_points(served):
    recipe = served.read(RECIPE).replace("16]", "16, 16]").replace("4]", "4, 8]")
    served.branch({RECIPE: recipe, MASTER: THREE_POINTS.replace("4]", "4, 8]")}, add=entry("alpha", append_only=True))
    assert served.planned() == ["alpha/32_8/tp1/c8"]
    served.commit({RECIPE: recipe.replace("16, 16]", "32, 16]")})
    assert f"not append-only: {RECIPE}" in served.cli("plan").err
