"""`main(arguments)`, as a program calls it."""

import pytest

from helpers import cli
from sweepgate.cli.main import COMMANDS


@pytest.mark.parametrize("words", [*COMMANDS, "log add", "history flag", "tables merge", "import atom"])
def test_every_help_has_an_example(words):
    assert f"sweepgate {words}" in cli(*words.split(), "--help").out.partition("examples:")[2]
