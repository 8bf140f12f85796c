"""What a command loads before it does anything. A sweep starts sweepgate anew for every step of every job."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", ["run", "github"])
def test_scipys_functions_are_not_loaded_before_a_verdict_needs_them(command):
    code = f"import sys, sweepgate.cli.commands.{command}; print('scipy.special' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "False\n"
