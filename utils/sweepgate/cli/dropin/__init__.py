"""The scripts under `utils/` that stand in for InferenceX's. Copies of them in users' repositories call `main`."""

import gc
import os
from importlib import import_module

from sweepgate.cli.console import exit_code


def main(script: str) -> int:
    """Run the module of this package that is named `script` on the process's arguments, and return the exit code."""
    # These processes are short and make few cycles. Collecting would cost a fifth of their time.
    gc.disable()
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # or it scans every installed package for some
    module = import_module(f"{__name__}.{script}")
    code = exit_code(module.run)
    gc.freeze()  # or Python collects once more as it exits
    return code
