"""Following clones, fetches and checkouts through a file."""

import pytest

from sweepgate.check.rules.shallow_checkout import can_hold_commands, checkout_faults
from sweepgate.check.shell_commands import commands_in

SHALLOW = "git clone --depth 1 https://example.org/aiter.git\n"
FULL = "git clone https://example.org/aiter.git\n"


def faults(text):
    return [(fault.line, fault.message) for fault in checkout_faults("build.sh", text.encode())]


def test_commands_are_cut_apart_and_joined_up():
    source = b'# why\na "${X}" && \\\n  b \\\n  ${{ env.Y }}; c | d\n\ne || f\n'
    commands = [(line, " ".join(text.split())) for line, text in commands_in(source)]
    assert commands == [(2, "a $X"), (3, "b $env.Y"), (4, "c"), (4, "d"), (6, "e"), (6, "f")]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("runners/launch.sh", True),
        ("job.slurm", True),
        ("docker/Dockerfile.rocm", True),
        ("rocm.Dockerfile", True),
        (".github/workflows/build.yml", True),
        (".github/actions/build/action.yaml", True),
        (".github/configs/amd-master.yaml", False),
        ("README.md", False),
        ("benchmarks/deprecated/old.sh", False),
    ],
)
def test_which_files_are_read(path, expected):
    assert can_hold_commands(path) == expected


@pytest.mark.parametrize(
    "text",
    [
        SHALLOW + "git checkout v1",
        SHALLOW + "git switch --detach v1",
        SHALLOW + "git reset --hard v1 2>/dev/null",
        SHALLOW + "git -c a=b -C /app/aiter/ checkout v1",
        SHALLOW + "git fetch origin v2 && git checkout v1",
        SHALLOW + "git clone u/other && git fetch origin v1 && git -C aiter checkout v1",
        "git clone u/other\ngit clone --depth=1 u/fork aiter >/dev/null && git checkout v1",
    ],
)
def test_a_shallow_clone_lacks_a_ref_that_was_not_fetched(text):
    message = "aiter is cloned with --depth, so it lacks `v1` unless that happens to be the tip"
    assert faults(text) == [(2, message)]


@pytest.mark.parametrize(
    "text",
    [
        FULL + "git checkout v1",
        "git checkout v1",
        "git clone --depth 1 --branch=v1 u/aiter && git checkout v1",
        SHALLOW + "git fetch origin v1 && git checkout origin/v1",
        SHALLOW + "git fetch origin refs/tags/v1 && git checkout v1",
        SHALLOW + "git fetch origin pull/7/head:mine && git checkout mine",
        SHALLOW + 'git fetch origin "$SHA" && git checkout ${SHA}',
        SHALLOW + "git fetch --unshallow && git checkout v1",
        SHALLOW + "git fetch --deepen 50 && git checkout v1",
        SHALLOW + "git checkout FETCH_HEAD && git checkout main && git checkout master",
        SHALLOW + "git checkout -b mine && git checkout . && git reset --hard HEAD",
        SHALLOW + "git checkout v1 -- setup.py",
        SHALLOW + "git -C other checkout v1",
        SHALLOW + "FROM ubuntu\nRUN git checkout v1",
        SHALLOW + "    runs-on: gpu\n    run: git checkout v1",
    ],
)
def test_checkouts_that_work_pass(text):
    assert faults(text) == []


@pytest.mark.parametrize(
    "install",
    [
        "pip install -r aiter/requirements.txt",
        "cd aiter && pip3 install -U --requirement=requirements.txt",
        "pushd /app/aiter; python -m pip install -r requirements.txt",
    ],
)
def test_an_install_before_the_checkout_is_reported_once(install):
    text = f"{FULL}{install}\ngit checkout v1\ngit checkout v2"
    assert faults(text) == [(2, "the requirements of aiter are installed before `v1` is checked out")]


@pytest.mark.parametrize(
    "commands",
    [
        "pip install -r requirements.txt",
        "cd aiter && cd .. && pip install -r requirements.txt",
        "cd aiter && pip install -r /ours/requirements.txt",
        "cd aiter && pip install ninja",
        "git checkout v0 && pip install -r aiter/requirements.txt",
    ],
)
def test_other_installs_pass(commands):
    assert faults(f"{FULL}{commands}\ngit checkout v1") == []
