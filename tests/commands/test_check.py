from typing import NamedTuple

import pytest

from helpers import CHANGELOG, MASTER, ROOT, SCRIPT, SETTINGS, cli, config, entry, script, serving, workers

MATRIX = "jobs:\n  a:\n    runs-on: ${{ matrix.on }}\n    strategy: {matrix: {on: [ubuntu-24.04, big]}}"
BOTH = entry("alpha", "beta")


class Found(NamedTuple):
    rule: str
    severity: str
    file: str
    line: int


def found(repo, *words):
    """The findings of a check, whose exit code must be 1 exactly if one of them is an error."""
    done = repo.cli("check", "--format", "json", *words)
    findings = []
    for finding in done.json:
        findings.append(Found(finding["rule"], finding["severity"], finding["file"], finding["line"]))
    assert done.code == any(finding.severity == "error" for finding in findings)
    return findings


def rules(repo, *words):
    return {finding.rule for finding in found(repo, *words)}


def test_our_own_files_are_clean():
    findings = cli("check", "--format", "json", cwd=ROOT).json
    assert [finding for finding in findings if finding["rule"] != "unlisted-change"] == []


@pytest.mark.parametrize(
    ("files", "rule", "file", "line"),
    [
        ({MASTER: config("alpha", "tp: 16, conc-list: [1]")}, "too-many-gpus", MASTER, 13),
        ({MASTER: config("alpha", precision="fp4")}, "missing-script", MASTER, 1),
        ({MASTER: config("alpha", image="example/server")}, "unpinned-source", MASTER, 2),
        ({MASTER: config("alpha", runner="lab-2")}, "unknown-runner", MASTER, 7),
        ({MASTER: config("alpha", "tp: 8, ep: 8, conc-list: [1]")}, "unused-setting", MASTER, 13),
        ({MASTER: config("alpha", "tp: 8, spec-decoding: draft_model, conc-list: [1]")}, "unused-setting", MASTER, 13),
        (
            {MASTER: config("alpha", "tp: 8, dp-attn: true, conc-list: [1]"), SCRIPT: "x -tp $TP # $DP_ATTENTION"},
            "unused-setting",
            MASTER,
            13,
        ),
        ({SCRIPT: script("guard 'only one' test $CONC = 1\nserve x")}, "guard", SCRIPT, 3),
        ({SCRIPT: script("fi")}, "script-syntax", SCRIPT, 3),
        ({SCRIPT: serving().replace("\n", "\r\n")}, "script-syntax", SCRIPT, 1),
        ({SCRIPT: script("overlay a https://example.org/a main\nserve x")}, "unpinned-source", SCRIPT, 3),
        ({SCRIPT: 'source "$(dirname "$0")/../../lib.sh"\n'}, "missing-script", SCRIPT, 1),
        (
            {".github/workflows/a.yml": "jobs:\n  a:\n    runs-on: [self-hosted, lab, big]"},
            "unknown-runner",
            ".github/workflows/a.yml",
            3,
        ),
        (
            {".github/workflows/a.yml": MATRIX},
            "unknown-runner",
            ".github/workflows/a.yml",
            4,
        ),
        (
            {
                ".github/benchmark/m.json": '[{"runner": "a"},\n{"runner": "b"}]',
                ".github/runner-config.yml": "runners: {a: {}}",
            },
            "unknown-runner",
            ".github/benchmark/m.json",
            2,
        ),
        (
            {"Dockerfile": "RUN git clone --depth 1 $URL /a && \\\n  cd /a && \\\n  git checkout ${SHA}"},
            "shallow-checkout",
            "Dockerfile",
            3,
        ),
        (
            {"a.sh": "git clone u/a.git\ncd a\npip install -r requirements.txt\ngit checkout v1"},
            "shallow-checkout",
            "a.sh",
            3,
        ),
    ],
)
def test_each_rule_finds_its_fault_and_forgives_an_old_one(repo, files, rule, file, line):
    repo.commit(files)
    assert set(found(repo)) == {(rule, "error", file, line)}
    assert set(found(repo, "--base-ref", "HEAD")) == {(rule, "warning", file, line)}
    assert (rule, "error", file, line) in found(repo, "--base-ref", "HEAD~1")


@pytest.mark.parametrize(
    "text",
    [
        'git clone --depth 1 u/a\ngit -C a fetch --depth 1 origin "$C"\ngit -C a checkout ${C}\npip install -r a/r',
        "git clone --depth=1 --branch v1 u/a && cd a && git checkout v1 && git checkout -b mine",
        "git clone u/a\npip install -r ours.txt\ngit -C a checkout abc",
    ],
)
def test_sound_checkouts_pass(repo, text):
    repo.write({"a.sh": text})
    assert found(repo) == []


def test_a_fallback_script_of_another_engine_is_missing(repo):
    fallback = "benchmarks/single_node/m_fp4_lab.sh"
    repo.commit({MASTER: config(precision="fp4"), fallback: "python3 -m sglang.launch_server"})
    assert found(repo) == [("missing-script", "error", MASTER, 6)]

    repo.commit({MASTER: config(precision="fp4", script=fallback)})
    assert found(repo) == []


def test_rules_can_be_switched_off(repo):
    unpinned = config("alpha", image="a")
    repo.commit({MASTER: unpinned.replace("image: a", "image: a  # sweepgate: ignore[unpinned-source]")})
    assert found(repo) == []
    repo.commit({MASTER: unpinned, SETTINGS: "check: {ignore: [unpinned-source]}"})
    assert found(repo) == []
    repo.write({SETTINGS: "check: {ignore: [unpinned-sorce]}"})
    assert "Did you mean `unpinned-source`?" in repo.cli("check").out


@pytest.mark.parametrize(
    "link",
    [
        "pr-link:",
        "pr-link: XXX",
        "pr-link: 'https://github.com/o/r/pull/'",
        "pr-link: https://github.com/o/r/pull/8",
        "",
    ],
)
def test_links_are_mended_and_nothing_else_is_touched(repo, link):
    old = repo.read(CHANGELOG).replace("\n", "\r\n").encode() + b"# caf\xe9\r\n- config-keys: [beta]\r\n"
    comment = " # mine" if link else ""
    link_line = f"  {link}{comment}\r\n" if link else ""
    repo.write({CHANGELOG: old + f"{link_line}  description: x\r\n".encode()})

    assert rules(repo, "--pr", "9") == {"pr-link"}
    assert found(repo, "--pr", "9", "--fix") == []
    mended = f"  pr-link: https://github.com/o/r/pull/9{comment}\r\n  description: x\r\n"
    assert (repo.path / CHANGELOG).read_bytes() == old + mended.encode()


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        ("TP=2 and TP=4, concurrency 4-256 for 8k1k", ["TP=4 runs from 4 to 16"]),
        ("TP8 for 1k1k", ["says 1k1k", "says TP=8"]),
        ("TP=2 at concurrency 4-256, TP=4 at concurrency 4-16, ISL 8192", []),
        ("Add TP4 (ISL 1k/8k aside), and TP2 at conc 256", []),
        ("Remove TP=8 and 1k1k", []),
    ],
)
def test_descriptions_are_held_against_the_config(repo, text, faults):
    space = ["tp: 2, conc-start: 4, conc-end: 256", "tp: 4, conc-start: 4, conc-end: 16"]
    repo.branch({MASTER: config("alpha", *space) + config("beta")}, entry("alpha", text=text, link="auto"))
    messages = [finding["message"] for finding in repo.cli("check", "--format", "json").json]
    assert len(messages) == len(faults)
    for fault, message in zip(faults, messages, strict=True):
        assert fault in message


@pytest.mark.parametrize(
    ("edit", "changed"),
    [
        ({MASTER: "# note\n" + config("alpha", "conc-list: [4, 8, 16], tp: '8', ep: 1") + config("beta")}, False),
        ({MASTER: config("alpha", image="example/server:v2") + config("beta")}, True),
        ({SCRIPT: script("# why\nruntime_patch   p.py;  serve x \\\n  --a 1")}, False),
        ({SCRIPT: script("runtime_patch p.py\nserve x --a 2")}, True),
        ({"benchmarks/patches/p.py": "print( 1 )  # why\n"}, False),
        ({"benchmarks/patches/p.py": "print(2)\n"}, True),
    ],
)
def test_a_change_of_content_needs_an_entry(repo, edit, changed):
    repo.commit({SCRIPT: script("runtime_patch p.py\nserve x --a 1"), "benchmarks/patches/p.py": "print(1)\n"})
    repo.branch(edit)
    assert rules(repo) == ({"unlisted-change"} if changed else set())
    assert ("alpha/8k1k/tp8/c4" in repo.planned("--affected")) == changed
    repo.commit({CHANGELOG: repo.read(CHANGELOG) + BOTH})
    assert found(repo) == []


def test_a_config_that_does_not_validate_needs_an_entry_too(repo):
    repo.commit({MASTER: config("alpha", retired="field")})
    repo.branch({MASTER: config("alpha", retired="field", image="example/server:v2")})
    findings = [(finding.rule, finding.severity) for finding in found(repo, "--base-ref")]
    assert findings == [("unlisted-change", "error"), ("schema", "warning")]


def test_a_self_driven_script_is_compared_but_never_run(repo, tmp_path):
    repo.commit({SCRIPT: f'touch {tmp_path}/ran\nsource "$(dirname "$0")/../lib.sh"\n', "benchmarks/lib.sh": "a=1\n"})
    repo.branch({"benchmarks/lib.sh": f"a=$(touch {tmp_path}/ran)\n"})
    assert rules(repo) == {"unlisted-change"}
    assert not (tmp_path / "ran").exists()


def test_a_plan_shows_the_server_command_diff(repo):
    repo.commit({SCRIPT: script("serve x --memory 0.8 --same")})
    repo.write({SCRIPT: script("if ((CONC > 8)); then export FAST=1; fi\nserve x --memory 0.9 --same")})
    [change] = repo.cli("plan", "alpha", "--affected", "--format", "json").json["changes"]
    assert change["commands"] == [
        {"removed": ["--memory 0.8"], "added": ["--memory 0.9"], "points": ["8k1k/tp8/c4", "8k1k/tp8/c8"]},
        {"removed": ["--memory 0.8"], "added": ["export FAST=1", "--memory 0.9"], "points": ["8k1k/tp8/c16"]},
    ]


def test_an_invalid_entry_is_an_error_only_if_it_is_new(repo):
    # Each entry has six lines, of which the last is the unknown field.
    repo.commit({CHANGELOG: entry("alpha", retired="field")})
    repo.branch(add=entry("beta", retired="field"))
    assert found(repo) == [("schema", "error", CHANGELOG, 12), ("schema", "warning", CHANGELOG, 6)]


def test_an_entry_with_an_unknown_key_might_have_meant_the_changed_config(repo):
    repo.branch({MASTER: config("alpha", image="example/server:v2") + config("beta")}, add=entry("alpah"))
    assert found(repo) == [("unknown-key", "error", CHANGELOG, 7)]


def test_a_rewritten_entry_needs_the_flag(repo):
    repo.write({CHANGELOG: entry("alpha", text="Reworded")})
    assert found(repo) == [("changelog-rewrite", "error", CHANGELOG, 1)]
    assert found(repo, "--allow-rewrite") == []


def test_a_change_may_repair_a_broken_changelog(repo):
    repo.commit({CHANGELOG: "- ["})
    assert rules(repo) == {"yaml"}
    repo.write({CHANGELOG: entry("alpha")})
    assert found(repo) == []


def test_fix_leaves_old_entries_and_other_commits_alone(repo):
    repo.commit({CHANGELOG: entry("alpha", link="XXX")})
    assert found(repo, "--pr", "9", "--fix") == [("pr-link", "error", CHANGELOG, 5)]

    refused = repo.cli("check", "--fix", "--head-ref", "HEAD~1")
    assert refused.code == 2
    assert "--fix edits the work tree" in refused.err


def test_a_job_of_a_launcher_needs_no_script(repo):
    space = workers(prefill="additional-settings: [CONFIG_FILE=recipe.yaml]") + ", conc-list: [1]"
    repo.commit({MASTER: config("alpha", space, multinode=True)})
    assert found(repo) == []


@pytest.mark.parametrize(
    "body",
    [
        "if ((CONC == 1)); then export EP=$EP_SIZE; fi\nserve x",
        "guard 'needs expert parallelism' test $EP_SIZE = 8\nserve x",
    ],
)
def test_a_setting_is_used_if_one_point_or_a_guard_depends_on_it(repo, body):
    repo.commit({MASTER: config("alpha", "tp: 8, ep: 8, conc-list: [1, 2]"), SCRIPT: script(body)})
    assert found(repo) == []


def test_printing_a_setting_or_labelling_results_with_it_is_no_use(repo):
    repo.commit(
        {
            MASTER: config("alpha", "tp: 8, ep: 8, conc-list: [1]"),
            SCRIPT: "source benchmark_lib.sh\necho $EP_SIZE\nx --tp $TP\n",
            "benchmarks/benchmark_lib.sh": "label=$EP_SIZE\n",
        }
    )
    assert found(repo) == [("unused-setting", "error", MASTER, 13)]


def test_an_overlay_is_pinned_only_by_a_whole_commit_id(repo):
    whole = "overlay a https://example.org/a " + "a" * 40
    short = "overlay b https://example.org/b " + "b" * 39
    repo.commit({MASTER: config("alpha", "tp: 8, conc-list: [1]"), SCRIPT: script(f"{whole}\n{short}\nserve x")})
    assert found(repo) == [("unpinned-source", "error", SCRIPT, 4)]


def test_a_description_is_not_judged_while_one_of_its_configs_is_invalid(repo):
    master = config("alpha") + config("beta", "tp: 4, conc-list: [1]", retired="field")
    repo.branch({MASTER: master}, add=entry("alpha", "beta", text="Add TP=4"))
    assert rules(repo) == {"schema"}


def test_a_fault_in_the_files_cannot_be_switched_off(repo):
    master = config("alpha", "tp: 8, conc-list: [1]", "tp: 8, conc-list: [1]")
    repo.commit({MASTER: master.replace("}\n", "}  # sweepgate: ignore[duplicate-job]\n")})
    assert found(repo) == [("duplicate-job", "warning", MASTER, 14)]


def test_a_node_is_a_known_runner_and_an_unknown_one_is_reported_once(repo):
    workflow = ".github/workflows/a.yml"
    repo.write({workflow: "jobs:\n  a: {runs-on: lab_1}\n  b: {runs-on: big}\n  c: {runs-on: big}"})
    assert found(repo) == [("unknown-runner", "error", workflow, 3)]


def test_a_file_that_only_a_dry_run_names_needs_an_entry(repo):
    patch = "benchmarks/patches/tp8.py"
    repo.commit({SCRIPT: script("runtime_patch tp$TP.py\nserve x"), patch: "print(1)\n"})
    repo.write({patch: "print(2)\n"})
    assert rules(repo) == {"unlisted-change"}


def test_a_setting_that_picks_another_script_is_used(repo):
    master = config("alpha", "tp: 8, spec-decoding: mtp, conc-list: [1]")
    repo.commit({MASTER: master, SCRIPT.replace(".sh", "_mtp.sh"): "x --tp $TP\n"})
    assert found(repo) == []


def test_every_benchmark_script_must_parse_unless_it_is_deprecated(repo):
    repo.write({"benchmarks/lib.sh": "fi\n", "benchmarks/deprecated/old.sh": "fi\n"})
    assert found(repo) == [("script-syntax", "error", "benchmarks/lib.sh", 1)]


def test_a_script_that_is_no_text_and_a_misshapen_workflow_do_not_stop_the_check(repo):
    workflow = 'jobs: {a: [{runs-on: "${{ matrix.x }}"}]}\n'
    repo.write({SCRIPT: repo.read(SCRIPT).encode() + b"# \x81\x8d\xff\nif then\n", ".github/workflows/a.yml": workflow})
    done = repo.cli("check", "--format", "json")
    assert (done.code, {finding["rule"] for finding in done.json}) == (1, {"script-syntax", "unlisted-change"})
