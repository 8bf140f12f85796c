"""From configs to curves: ranges, ids, offload memory and fingerprints."""

import hashlib

import pytest

from helpers import config, workers
from planning import OFFLOAD, agentic, catalog, curve, deployed, rows, slices
from sweepgate.base import limits
from sweepgate.base.findings import InputError
from sweepgate.plan.expand import accuracy_only_slice, expand, stepped
from sweepgate.plan.recipe import deployment, fingerprint


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def ids(text):
    return [part.curve.id for part in slices(text)]


@pytest.mark.parametrize(
    ("start", "end", "factor", "expected"),
    [
        (4, 48, 2, (4, 8, 16, 32, 48)),
        (4, 32, 2, (4, 8, 16, 32)),
        (4, 33, 2, (4, 8, 16, 32, 33)),
        (5, 5, 2, (5,)),
        (2, 20, 3, (2, 6, 18, 20)),
    ],
)
def test_a_range_multiplies_and_ends_on_its_end(start, end, factor, expected):
    assert stepped(start, end, factor) == expected


def test_a_range_doubles_and_a_list_keeps_its_order():
    found = slices(config("a", "tp: 1, conc-start: 3, conc-end: 12", "tp: 2, conc-list: [8, 2]"))
    assert [part.concs for part in found] == [(3, 6, 12), (8, 2)]


def test_only_a_fixed_length_deployment_keeps_its_list_in_one_row():
    text = config("single", "tp: 8, conc-list: [8, 2]")
    text += config("multi", f"conc-list: [8, 2], {workers()}", multinode=True)
    text += agentic("replay", deployed([8, 2]), multinode=True)
    assert [row.concs for row in rows(text)] == [(8,), (2,), (8, 2), (8,), (2,)]


def test_fixed_lengths_come_first_and_scenarios_can_be_chosen():
    space = {"search-space": [{"tp": 1, "conc-list": [1]}]}
    replay = {"search-space": [{"tp": 2, "conc-list": [1]}]}
    configs = catalog(
        config("a", scenarios={"agentic-coding": [replay], "fixed-seq-len": [space | {"isl": 1, "osl": 2}]})
    )
    assert [part.curve.id for part in expand(configs, ["a"])] == ["a/1_2/tp1", "a/agentic/tp2"]
    assert [part.curve.id for part in expand(configs, ["a"], ["agentic-coding"])] == ["a/agentic/tp2"]


def test_the_limit_on_points_counts_across_configs(monkeypatch):
    text = config("a") + config("b")  # three points each
    monkeypatch.setattr(limits, "POINTS", 6)
    assert len(slices(text)) == 2
    monkeypatch.setattr(limits, "POINTS", 5)
    with pytest.raises(InputError, match="b: the selection is over the limit of 5 points"):
        slices(text)


def test_an_entry_s_variables_win_over_its_config_s():
    text = config("a", "tp: 1, conc-list: [1], env: {B: entry}", env={"A": "config", "B": "config"})
    assert curve(text).env == {"A": "config", "B": "entry"}


def test_decode_wins_a_clash_of_settings():
    both = workers("additional-settings: [A=1, B=x=y]", "additional-settings: [A=2]")
    assert curve(config("a", f"conc-list: [1], {both}", multinode=True)).settings == {"A": "2", "B": "x=y"}


def test_gpus_are_counted_over_all_workers():
    assert curve(config("a", "tp: 2, pp: 2, pcp-size: 2, dcp-size: 2, ep: 2, conc-list: [1]")).gpus == 8
    # 3 prefill workers of 2 x 2 GPUs, and one decode worker of 8.
    assert curve(agentic("a", deployed([1], {"num-worker": 3, "tp": 2, "pp": 2}), multinode=True)).gpus == 20


def test_a_config_with_only_accuracy_is_served_as_for_8k1k():
    configs = catalog(config("a", scenarios=None, accuracy={"tp": 4, "ep": 2, "spec-decoding": "mtp", "conc": 5}))
    part = accuracy_only_slice(configs, "a")
    assert (part.curve.id, part.concs) == ("a/8k1k/tp4-ep2-mtp", (5,))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (config("a", "tp: 8, conc-list: [1]"), "a/8k1k/tp8"),
        (config("a", "tp: 8, conc-list: [1]", isl=1024), "a/1k1k/tp8"),
        (config("a", "tp: 8, conc-list: [1]", isl=1024, osl=8192), "a/1024_8192/tp8"),
        (
            config("a", "tp: 2, pp: 2, dcp-size: 2, pcp-size: 2, ep: 4, dp-attn: true, conc-list: [1]"),
            "a/8k1k/tp2-pp2-dcp2-pcp2-ep4-dpa",
        ),
        (config("a", "tp: 8, spec-decoding: mtp, conc-list: [1]"), "a/8k1k/tp8-mtp"),
        (config("a", f"conc-list: [1], {workers(decode='ep: 8')}", multinode=True), "a/8k1k/p1xtp8+d1xtp8-ep8"),
        (agentic("a", {"tp": 4, "conc-list": [1]}), "a/agentic/tp4"),
        (
            agentic("a", {"tp": 4, "conc-list": [1], "spec-decoding": "mtp"} | OFFLOAD),
            "a/agentic/tp4-mtp-kvdram-lmcache",
        ),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_an_id_names_what_is_not_default(text, expected):
    assert curve(text).id == expected


def test_a_hash_covers_only_what_tells_curves_apart():
    router = "router: {name: r, version: v}"
    entries = [f"tp: 8, conc-list: [1], {router}", f"tp: 8, conc-list: [1], {router}, env: {{A: x}}"]
    suffix = sha256('{"env":{"A":"x"}}')[:6]
    assert ids(config("a", *entries, env={"SHARED": "1"})) == ["a/8k1k/tp8", f"a/8k1k/tp8-{suffix}"]


def test_one_curve_in_two_entries_has_one_id_and_no_hash():
    entries = ["tp: 8, conc-list: [1], env: {A: x}", "tp: 8, conc-list: [2], env: {A: x}"]
    assert ids(config("a", *entries)) == ["a/8k1k/tp8"] * 2


@pytest.mark.parametrize(
    ("extra", "hashed"),
    [
        ({"router": {"name": "r", "version": "v"}}, '{"router":["r","v"]}'),
        ({"kv-p2p-transfer": "nixl"}, '{"kv-p2p-transfer":"nixl"}'),
        ({"kv-offload-backend": {"name": "lmcache", "version": "v2"}}, '{"offload-version":"v2"}'),
        ({"prefill": {"num-worker": 1, "tp": 8, "additional-settings": ["A=1"]}}, '{"prefill-settings":["A=1"]}'),
    ],
)
def test_settings_that_an_id_does_not_show_give_a_hash(extra, hashed):
    plain = deployed([1]) | OFFLOAD
    name = "a/agentic/p1xtp8+d1xtp8-kvdram-lmcache"
    assert ids(agentic("a", plain, plain | extra, multinode=True)) == [name, f"{name}-{sha256(hashed)[:6]}"]


def test_shares_of_memory_tell_curves_apart():
    items = []
    for share in (0.5, 0.75):
        items.append({"dram-utilization": share, "search-space": [{"tp": 8, "conc-list": [1]} | OFFLOAD]})
    first, second = ids(config("a", scenarios={"agentic-coding": items}))
    assert first.endswith(sha256('{"dram-utilization":0.5}')[:6])
    assert second.endswith(sha256('{"dram-utilization":0.75}')[:6])


@pytest.mark.parametrize(
    ("entry", "utilization", "dram_mib", "expected"),
    [
        # 1,000,000 MiB are 1,048.576 GB, and 0.8 of that is 838.86.
        ({"tp": 8}, 0.8, 1_000_000, 838),
        ({"tp": 4}, 0.8, 1_000_000, 419),
        ({"tp": 1, "pp": 2, "pcp-size": 2}, 0.8, 1_000_000, 419),
        ({"tp": 2, "dcp-size": 2, "ep": 2}, 0.5, 1_000_000, 131),  # 1,048.576 x 0.5 x 2 / 8 = 131.07
        # The cap of 2,861,022 MiB is 2,999.999 GB. One more MiB would make 3,000.
        ({"tp": 8}, 1, 4_000_000, 2999),
        ({"tp": 8}, 1, 2_860_000, 2998),  # 2,998.93
    ],
)
def test_offload_memory_is_the_server_s_share_of_the_node(entry, utilization, dram_mib, expected):
    text = agentic("a", entry | {"conc-list": [1]} | OFFLOAD, utilization=utilization)
    assert curve(text, dram_mib=dram_mib).agentic.total_cpu_dram_gb == expected


@pytest.mark.parametrize(("prefill", "expected"), [({"tp": 4, "num-worker": 2}, 419), ({"tp": 16}, 838)])
def test_offload_memory_of_a_deployment_is_one_prefill_worker_s_on_one_node(prefill, expected):
    text = agentic("a", deployed([1], prefill) | OFFLOAD, multinode=True)
    assert curve(text).agentic.total_cpu_dram_gb == expected


def test_there_is_no_offload_memory_without_offloading():
    assert curve(agentic("a", {"tp": 8, "conc-list": [1]})).agentic.total_cpu_dram_gb == 0


def test_the_fingerprint_of_a_fixed_length_curve():
    row = (
        '{"dcp-size":1,"disagg":false,"dp-attn":false,"ep":1,"framework":"vllm","image":"example/server:v1",'
        '"isl":8192,"max-model-len":9472,"model":"org/a","model-prefix":"m","osl":1024,"pcp-size":1,"pp":1,'
        '"precision":"fp8","run-eval":false,"runner":"lab","spec-decoding":"none","tp":8}'
    )
    assert fingerprint(curve(config("a"))) == sha256(row)


def test_the_fingerprint_of_an_agentic_curve():
    row = (
        '{"dcp-size":1,"dp-attn":false,"duration":3600,"ep":1,"framework":"vllm","image":"example/server:v1",'
        '"kv-offload-backend":{"name":"lmcache"},"kv-offloading":"dram","model":"org/a","model-prefix":"m",'
        '"pcp-size":1,"pp":1,"precision":"fp8","runner":"lab","scenario-type":"agentic-coding",'
        '"spec-decoding":"none","total-cpu-dram-gb":419,"tp":4}'
    )
    assert fingerprint(curve(agentic("a", {"tp": 4, "conc-list": [1]} | OFFLOAD))) == sha256(row)


def assert_all_differ(texts):
    curves = [curve(text) for text in texts]
    assert len({fingerprint(each) for each in curves}) == len(texts)
    assert len({deployment(each) for each in curves}) == len(texts)


def test_every_field_of_a_config_changes_the_fingerprint():
    edits = [
        {},
        {"image": "example/server:v2"},
        {"model": "org/b"},
        {"model_prefix": "n"},
        {"precision": "fp4"},
        {"framework": "sglang"},
        {"runner": "other"},
        {"isl": 8191},
        {"osl": 1023},
        {"router": {"name": "r", "version": "1"}},
        {"router": {"name": "r", "version": "2"}},
        {"script": "benchmarks/other.sh"},
        {"env": {"A": "1"}},
        {"accuracy": {"threshold": 0.5}},
    ]
    assert_all_differ([config("a", **edit) for edit in edits])


def test_every_field_of_an_entry_changes_the_fingerprint():
    extras = ["", "pp: 2", "dcp-size: 2", "pcp-size: 2", "ep: 2", "dp-attn: true", "spec-decoding: mtp", "env: {A: 1}"]
    texts = [config("a", f"tp: 2, conc-list: [1], {extra}") for extra in extras]
    assert_all_differ([*texts, config("a", "tp: 4, conc-list: [1]")])


def test_every_field_of_a_deployment_changes_the_fingerprint():
    def fixed(its_workers, **fields):
        return config("a", f"conc-list: [1], {its_workers}", multinode=True, **fields)

    texts = [
        fixed(workers()),
        fixed(workers(), disagg=True),
        fixed(workers(), kv_p2p_transfer="nixl"),
        fixed(workers(prefill="ep: 8")),
        fixed(workers(decode="ep: 8")),
        fixed(workers(decode="additional-settings: [A=1]")),
        fixed(workers("hardware: x", "hardware: x")),
        agentic("a", deployed([1]), multinode=True),
        agentic("a", deployed([1]), multinode=True, disagg=True),
        agentic("a", deployed([1], {"num-worker": 2}), multinode=True),
        agentic("a", deployed([1]) | OFFLOAD, multinode=True),
        agentic("a", deployed([1]) | OFFLOAD, multinode=True, utilization=0.5),
    ]
    assert_all_differ(texts)


def test_neither_key_nor_concurrency_changes_the_fingerprint():
    first = curve(config("a", "tp: 8, conc-list: [1]", model="org/m"))
    second = curve(config("b", "tp: 8, conc-list: [2, 4]", model="org/m"))
    assert fingerprint(first) == fingerprint(second)
