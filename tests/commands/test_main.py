"""`main(arguments)`, as a program calls it."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers import cli
from sweepgate import __version__
from sweepgate.base.findings import usage_error
from sweepgate.cli.console import exit_code
from sweepgate.cli.main import COMMANDS, main

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@pytest.mark.parametrize("words", [*COMMANDS, "log add", "history flag", "tables merge", "import atom"])
def test_every_help_has_an_example(words):
    assert f"sweepgate {words}" in cli(*words.split(), "--help").out.partition("examples:")[2]


def test_an_action_shows_only_its_own_examples():
    examples = cli("log", "add", "--help").out.partition("examples:\n")[2].splitlines()
    assert all("sweepgate log add" in example for example in examples)


@pytest.mark.parametrize(
    ("arguments", "output"),
    [([], "usage:"), (["--help"], "usage:"), (["plan", "-h"], "usage:"), (["--version"], f"sweepgate {__version__}")],
)
def test_help_and_version_return_0(capsys, arguments, output):
    assert main(arguments) == 0
    assert capsys.readouterr().out.startswith(output)


@pytest.mark.parametrize("arguments", [["nonsense"], ["plan", "--nonsense"], ["plan", "--format", "pdf"], ["log"]])
def test_bad_usage_returns_2(capsys, arguments):
    assert main(arguments) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "error:" in printed.err


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (SystemExit(), 0, ""),
        (SystemExit(3), 3, ""),
        (SystemExit("gave up"), 1, "gave up\n"),
        (usage_error("no such key", "Spell it out."), 2, "error: no such key\n  Spell it out.\n"),
        (KeyboardInterrupt(), 130, "interrupted\n"),
        (PermissionError(13, "Permission denied", "runs"), 2, "runs: error: Permission denied\n"),
        (OSError("no room"), 2, "sweepgate: error: no room\n"),
    ],
)
def test_each_way_to_stop_has_its_code_and_message(capsys, error, code, message):
    def command():
        raise error

    assert exit_code(command) == code
    assert capsys.readouterr().err == message


def test_without_arguments_those_of_the_process_are_used(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["sweepgate", "--version"])
    assert main() == 0
    assert __version__ in capsys.readouterr().out


def test_it_works_in_another_thread(repo):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(repo.planned, "alpha").result() == repo.planned("alpha")


@pytest.fixture
def own_handler():
    """Stands for a program that handles the stop signals itself."""

    def handler(number, frame):
        pytest.fail("the caller's handler ran during a command")

    before = {number: signal.signal(number, handler) for number in STOP_SIGNALS}
    yield handler
    for number, earlier in before.items():
        signal.signal(number, earlier)


@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_signal_interrupts_the_command_and_the_callers_handlers_come_back(own_handler, monkeypatch, number):
    monkeypatch.setattr("sweepgate.cli.main.build_parser", lambda commands: signal.raise_signal(number))
    assert main(["plan"]) == 130
    assert [signal.getsignal(number) for number in STOP_SIGNALS] == [own_handler, own_handler]
