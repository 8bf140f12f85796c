"""The decisions of the smaller rules, and which findings count."""

import pytest

from sweepgate.base.findings import Place
from sweepgate.check.engine import downgrade_old_faults
from sweepgate.check.ignoring import ignored_at
from sweepgate.check.rules.missing_script import missing_includes, other_engine
from sweepgate.check.rules.pr_link import link_fault
from sweepgate.check.rules.script_syntax import syntax_fault
from sweepgate.check.rules.unknown_runner import atom_labels, labels_in_catalogue, labels_in_workflow
from sweepgate.check.rules.unlisted_change import unlisted
from sweepgate.check.rules.unpinned_source import can_move
from sweepgate.check.rules.unused_setting import may_read, settings_of
from sweepgate.config.document import parse
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Change

PULL = "https://github.com/o/r/pull/"


def curve(**fields):
    names = ["config_key", "image", "model", "model_prefix", "precision", "framework", "runner"]
    return Curve(**dict.fromkeys(names, "x"), **fields)


def severities(findings, old_findings):
    return [finding.severity for finding in downgrade_old_faults(findings, old_findings)]


def test_an_old_fault_is_the_same_one_on_another_line_or_in_another_file():
    old = Place("a.yaml", 3).error("duplicate-key", "first on line 2, and at b.yaml:7")
    moved = Place("c.yaml", 30).error("duplicate-key", "first on line 29, and at b.yaml:70")
    assert severities([moved], [old]) == ["warning"]


def test_another_rule_or_message_is_another_fault():
    old = Place().error("guard", "c4 fails")
    findings = [Place().error("guard", "c8 fails"), Place().error("schema", "c4 fails")]
    assert severities(findings, [old]) == ["error", "error"]


def test_one_old_fault_excuses_one_finding():
    fault = Place().error("pr-link", "`pr-link` is empty")
    assert severities([fault, fault, fault], [fault, fault]) == ["warning", "warning", "error"]


def test_an_ignore_comment_covers_its_own_line_or_if_alone_the_next():
    lines = [
        "a  # sweepgate: ignore[guard]",
        "b",
        "  #sweepgate:ignore[pr-link, unused-setting]",
        "c  # sweepgate: ignore[guard]",
        "# sweepgate: ignore[guard]",
        "",
        "d",
    ]
    assert ignored_at(lines, 1) == {"guard"}
    assert ignored_at(lines, 2) == set()
    assert ignored_at(lines, 4) == {"guard", "pr-link", "unused-setting"}
    assert ignored_at(lines, 7) == set()
    assert ignored_at(lines, 99) == set()


@pytest.mark.parametrize(
    ("link", "pr", "fault"),
    [
        ("auto", 9, None),
        (f"{PULL}9", 9, None),
        (f"{PULL}9/files#top", 9, None),
        (f"{PULL}8", None, None),
        (f"{PULL}8", 9, "the link is to pull request 8, and this is 9"),
        (f"{PULL}90", 9, "the link is to pull request 90, and this is 9"),
        ("", None, "`pr-link` is empty"),
    ],
)
def test_a_link_must_lead_to_this_pull_request(link, pr, fault):
    assert link_fault(link, pr) == fault


@pytest.mark.parametrize("link", ["XXX", PULL, f"{PULL}0", f"{PULL}9x", "https://github.com/o/r/issues/9"])
def test_malformed_links(link):
    assert link_fault(link, None) == f"`{link}` is not the address of a pull request"


@pytest.mark.parametrize(
    ("framework", "script", "source", "engine"),
    [
        ("vllm", "m_fp8_lab.sh", "python3 -m sglang.launch_server", "sglang"),
        ("sglang", "m_fp8_lab.sh", "vllm serve x", "vllm"),
        ("sglang", "for_sglang/m.sh", "python3 -m atom.entrypoints.openai_server\nvllm serve x", "atom"),
        ("vllm", "m_fp8_lab.sh", "vllm serve x\nsglang serve y", None),
        ("dynamo-sglang", "m_fp8_lab.sh", "sglang serve x", None),
        ("vllm", "m_fp8_lab.sh", "./start  # was sglang serve", None),
        ("atom", "m_fp8_lab_atom.sh", "vllm serve x", None),
    ],
)
def test_a_script_of_another_engine(framework, script, source, engine):
    assert other_engine(framework, script, source.encode()) == engine


def test_a_sourced_file_must_be_there():
    lines = [
        'source "$(dirname "$0")/../lib.sh"',
        'source "$(dirname "$0")/lib.sh"',
        '. "${BASH_SOURCE[0]%/*}"/../../lib.sh  # why',
        'source "$ELSEWHERE/lib.sh"',
    ]
    faults = missing_includes("bench/single/run.sh", "\n".join(lines).encode(), {"bench/lib.sh"})
    assert [(fault.line, fault.message) for fault in faults] == [
        (2, "run.sh sources bench/single/lib.sh, which is not there"),
        (3, "run.sh sources lib.sh, which is not there"),
    ]


def test_a_script_with_extended_globs_parses():
    assert syntax_fault("a.sh", b"case $a in @(x|y)) exit 1 ;; esac\nexit 1\n") is None


def test_a_syntax_error_is_reported_at_its_line():
    fault = syntax_fault("a.sh", b"true\nfi\n")
    assert fault.line == 2
    assert fault.message.startswith("a.sh does not parse: ")


@pytest.mark.parametrize("source", [b"true\r\n", b"\xef\xbb\xbftrue\n", b"\xff\xfet\0"])
def test_what_windows_editors_write_is_refused(source):
    assert "Windows line ends or a byte-order mark" in syntax_fault("a.sh", source).message


def test_labels_are_found_in_each_form_of_runs_on():
    lines = [
        "jobs:",
        "  one: {runs-on: a}",
        "  list: {runs-on: [b, c]}",
        "  group: {runs-on: {group: no-label, labels: d}}",
        "  computed: {runs-on: '${{ inputs.runner }}'}",
        "  matrix:",
        "    runs-on: ${{ matrix.model.runner }}",
        "    strategy:",
        "      matrix:",
        "        model: [{name: no-label, runner: e}]",
        "        include: [{runner: f}, {runner: '${{ vars.X }}'}]",
    ]
    workflow = parse("w.yml", "\n".join(lines).encode())
    found = [(label, place.line) for label, place in labels_in_workflow(workflow)]
    assert found == [("a", 2), ("b", 3), ("c", 3), ("d", 4), ("e", 10), ("f", 11)]


@pytest.mark.parametrize("text", [b"", b"[a]", b"jobs:", b"jobs: {a: }"])
def test_a_workflow_without_jobs_has_no_labels(text):
    assert list(labels_in_workflow(parse("w.yml", text))) == []


def test_labels_of_atom():
    declared = parse("r.yml", b"runners: {a: {gpus: 8}}\nspare: {runners: [b]}")
    assert atom_labels(declared.root) == {"a", "b"}
    used = labels_in_catalogue("m.json", '[{"runner": "a"},\n\n{"name": "x", "runner" : "b"}]')
    assert list(used) == [("a", Place("m.json", 1)), ("b", Place("m.json", 3))]


@pytest.mark.parametrize(
    ("config", "files", "severity", "summary"),
    [
        (["Add c32"], [], "error", "Add c32"),
        (["Remove c4"], [], "warning", "Remove c4"),
        (["Remove c4", "Add c32"], ["a.sh"], "error", "Remove c4, and 2 more"),
    ],
)
def test_an_unlisted_change_is_an_error_unless_it_only_removes(config, files, severity, summary):
    finding = unlisted(Change(config_key="alpha", config=config, files=files), Place())
    assert finding.severity == severity
    assert finding.message == f"alpha changed, and no new changelog entry names it: {summary}"


@pytest.mark.parametrize(
    "image",
    [
        "a",
        "host:5000/a",
        "host:5000#a",
        "a:latest",
        "a:v1.2-Latest",
        "a:nightly",
        "a:main-cu13",
        "a:master",
        "a:stable",
        "a:edge",
        "a:rocm7.2_dev",
        "a:nightly-3f5a1e",  # six digits are too few for a commit
        "a:nightly-defaced",  # a word, though all of its letters are hexadecimal digits
        "a:dev-2723",  # there is no month 27
    ],
)
def test_images_that_can_move(image):
    assert can_move(image)


@pytest.mark.parametrize(
    "image",
    [
        "none",
        "/images/a.sqsh",
        "a:v1",
        "a:devel",
        "a:v0.5-dev",
        "a:dev-0723",
        "a:nightly-2026-07-23",
        "a:nightly_202607231538",
        "a:nightly-3f5a1e1",
        "a:nightly-3f5a1e17",
        "a@sha256:" + "0" * 64,
        "a:latest@sha256:" + "0" * 64,
    ],
)
def test_images_that_are_pinned(image):
    assert not can_move(image)


def test_settings_at_their_defaults_are_not_tried():
    assert list(settings_of(curve(topology={"tp": 8}))) == []


def test_each_setting_is_taken_out_alone():
    topology = {"tp": 8, "ep": 2, "dp-attn": True}
    assert list(settings_of(curve(topology=topology, spec_decoding="mtp"))) == [
        ("spec-decoding", "SPEC_DECODING", curve(topology=topology)),
        ("ep", "EP_SIZE", curve(topology={"tp": 8, "dp-attn": True}, spec_decoding="mtp")),
        ("dp-attn", "DP_ATTENTION", curve(topology={"tp": 8, "ep": 2}, spec_decoding="mtp")),
    ]


def test_only_roles_with_workers_have_settings():
    prefill = {"num-worker": 1, "tp": 8}
    decode = {"num-worker": 0, "tp": 8, "ep": 8}
    [setting] = settings_of(curve(prefill=prefill | {"ep": 8}, decode=decode))
    assert setting == ("prefill ep", "EP_SIZE", curve(prefill=prefill, decode=decode))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("serve --tp $TP --ep $EP_SIZE", True),
        ("serve --tp ${TP} --ep ${EP_SIZE:-1}", True),
        ("if ((EP_SIZE > 1)); then x; fi\nserve --tp $TP", True),
        ("[[ EP_SIZE -gt 1 ]] && x\nserve --tp $TP", True),
        ("start_elsewhere $TP_FLAGS", True),
        ("serve --tp $TP", False),
        ("serve --tp ${TP} $EP_SIZE_OLD", False),
        ("check_env_vars TP EP_SIZE\nserve --tp $TP", False),
    ],
)
def test_whether_a_self_driven_script_may_read_a_variable(code, expected):
    assert may_read(code, "EP_SIZE") == expected
