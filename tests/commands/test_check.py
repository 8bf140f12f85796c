import pytest

from helpers import CHANGELOG, MASTER, ROOT, SCRIPT, SETTINGS, cli, config, entry, script, serving
from sweepgate.check.rules.unpinned_source import can_move

MATRIX = "jobs:\n  a:\n    runs-on: ${{ matrix.on }}\n    strategy: {matrix: {on: [ubuntu-24.04, big]}}"
BOTH = entry("alpha", "beta")


def found(repo, *words):
    done = repo.cli("check", "--format", "json", *words)
    assert done.code == any(finding["severity"] == "error" for finding in done.json)
    return [(finding["rule"], finding["severity"], finding["file"], finding["line"]) for finding in done.json]


def rules(repo, *words):
    return {finding[0] for finding in found(repo, *words)}


def test_our_own_files_are_clean():
    assert [f for f in cli("check", "--format", "json", cwd=ROOT).json if f["rule"] != "unlisted-change"] == []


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
    repo.commit(
        {MASTER: config(precision="fp4"), "benchmarks/single_node/m_fp4_lab.sh": "python3 -m sglang.launch_server"}
    )
    assert found(repo) == [("missing-script", "error", MASTER, 6)]


def test_images_that_can_move():
    assert all(map(can_move, ["a", "host:5000/a", "a:latest", "a:nightly", "a:main-cu13"]))
    assert not any(map(can_move, ["a:v1", "a:nightly_202607231538", "a:nightly-3f5a1e17", "a@sha256:" + "0" * 64]))


def test_rules_can_be_switched_off(repo):
    repo.commit(
        {MASTER: config("alpha", image="a").replace("image: a", "image: a  # sweepgate: ignore[unpinned-source]")}
    )
    assert found(repo) == []
    repo.commit({MASTER: config("alpha", image="a"), SETTINGS: "check: {ignore: [unpinned-source]}"})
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
    repo.write({CHANGELOG: old + (f"  {link} # mine\r\n" if link else "").encode() + b"  description: x\r\n"})
    assert rules(repo, "--pr", "9") == {"pr-link"}
    assert found(repo, "--pr", "9", "--fix") == []
    mended = f"  pr-link: https://github.com/o/r/pull/9{' # mine' if link else ''}\r\n  description: x\r\n"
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
    assert all(fault in message for fault, message in zip(faults, messages, strict=True))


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
    assert [f[:2] for f in found(repo, "--base-ref")] == [("unlisted-change", "error"), ("schema", "warning")]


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
