"""What a description claims, and whether the configs bear it out."""

import pytest

from sweepgate.base.findings import Place
from sweepgate.check.claims import ANY_OSL, ANY_TP, ConcurrencyClaim, LengthClaim, TpClaim, claims_in
from sweepgate.check.rules.description_mismatch import mismatches
from sweepgate.plan.curves import Curve, Slice

NAMES = {
    "config_key": "alpha",
    "image": "server:v1",
    "model": "org/m",
    "model_prefix": "m",
    "precision": "fp8",
    "framework": "vllm",
    "runner": "lab",
}


def slice_of(concs=(4,), isl=8192, osl=1024, **fields):
    return Slice(Curve(**NAMES, isl=isl, osl=osl, **fields), concs, Place())


def search_space():
    """At 8k1k, TP=2 runs from 8 to 256 and TP=4 from 4 to 16."""
    return [slice_of((8, 256), topology={"tp": 2}), slice_of((16, 4), topology={"tp": 4})]


@pytest.mark.parametrize(
    ("line", "claims"),
    [
        # A k is 1,024 tokens.
        ("Add 8k1k", [LengthClaim("8k1k", isl=8192, osl=1024)]),
        ("Add 1K/8K", [LengthClaim("1K/8K", isl=1024, osl=8192)]),
        ("ISL=2000, OSL=500", [LengthClaim("ISL=2000, OSL=500", isl=2000, osl=500)]),
        ("ISL 128", [LengthClaim("ISL 128", isl=128, osl=ANY_OSL)]),
        ("TP8", [TpClaim(8)]),
        ("tp: 4/8", [TpClaim(4), TpClaim(8)]),
        ("conc 64", [ConcurrencyClaim(64, 64, ANY_TP)]),
        ("concurrency of 4 to 64", [ConcurrencyClaim(4, 64, ANY_TP)]),
        ("concurrencies 4..64", [ConcurrencyClaim(4, 64, ANY_TP)]),
        ("CONC=4 - 64", [ConcurrencyClaim(4, 64, ANY_TP)]),
    ],
)
def test_plain_claims_are_read(line, claims):
    assert claims_in(line) == claims


@pytest.mark.parametrize(
    "line",
    [
        "ISL 1k/8k",
        "ISL 64",
        "MTP3",
        "attn-tp 2",
        "TP8.5",
        "TP4x2",
        "conc 2k",
        "conc 10%",
        "conc 1.5",
        "Removed TP8",
        "TP8 was slow",
        "TP8 doesn't fit",
        "TP4 -> TP8",
        "TP8 at conc > 64",
        "TP8 as in https://example.org",
    ],
)
def test_look_alikes_and_talk_of_other_things_are_no_claims(line):
    assert claims_in(line) == []


def test_a_warning_word_must_be_a_word_of_its_own():
    assert claims_in("Latest notes: TP8") == [TpClaim(8)]


@pytest.mark.parametrize(
    ("line", "sizes"),
    [
        ("TP2, TP4 and TP8 at conc 4", [2, 4, 8]),
        ("TP2/4 at conc 4", [2, 4]),
        ("TP2 stays, TP4 gains conc 4", [4]),
        ("TP2 at conc 4, TP4 at conc 8", [2, 4]),
        ("TP2 at conc 4, overall conc 8", [2, ANY_TP]),
        ("Add TP2. Add conc 4", [ANY_TP]),
    ],
)
def test_a_range_belongs_to_the_list_of_sizes_before_it(line, sizes):
    ranges = [claim for claim in claims_in(line) if isinstance(claim, ConcurrencyClaim)]
    assert [claim.tp for claim in ranges] == sizes


def test_sentences_are_read_apart_in_a_line_of_under_200_characters():
    line = "Remove TP4; add TP8 "
    assert claims_in(line.ljust(199, "x")) == [TpClaim(8)]
    assert claims_in(line.ljust(200, "x")) == []


@pytest.mark.parametrize(
    "line",
    ["8k1k", "ISL 8192", "ISL 8192 OSL 1024", "TP2 and TP4", "conc 4-256", "TP2 at conc 8-256", "TP4 at conc 5-15"],
)
def test_true_claims_pass(line):
    assert mismatches(line, search_space()) == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1k1k", "the entry says 1k1k, but its configs have 8k1k"),
        ("8k8k", "the entry says 8k8k, but its configs have 8k1k"),
        ("ISL 8000", "the entry says ISL 8000, but its configs have 8k1k"),
        ("TP1", "the entry says TP=1, but its configs have TP=2, 4"),
        ("TP8 at conc 512", "the entry says TP=8, but its configs have TP=2, 4"),
        ("conc 3-256", "the entry says concurrency 3-256, but the search space runs from 4 to 256"),
        ("conc 257", "the entry says concurrency 257, but the search space runs from 4 to 256"),
        ("TP4 at conc 4-17", "the entry says concurrency 4-17, but TP=4 runs from 4 to 16"),
        ("TP2 at conc 7", "the entry says concurrency 7, but TP=2 runs from 8 to 256"),
    ],
)
def test_a_false_claim_is_set_against_what_is_true(line, message):
    assert mismatches(line, search_space()) == [message]


def test_a_workload_without_fixed_lengths_contradicts_none():
    agentic = slice_of(isl=0, osl=0, agentic={}, topology={"tp": 2})
    assert mismatches("1k1k", [*search_space(), agentic]) == []


def test_tp1_passes_with_dp_attention():
    slices = [slice_of(topology={"tp": 8, "dp-attn": True})]
    assert mismatches("TP1 and TP2", slices) == ["the entry says TP=2, but its configs have TP=8"]


def test_a_multi_node_config_has_the_sizes_of_both_roles_and_tp1():
    slices = [slice_of(prefill={"num-worker": 1, "tp": 4}, decode={"num-worker": 1, "tp": 16})]
    assert mismatches("TP1/2/4/16", slices) == ["the entry says TP=2, but its configs have TP=4, 16"]
