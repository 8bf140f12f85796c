"""The scripts under `utils/` that stand in for InferenceX's."""

import gc
import os
from importlib import import_module

from sweepgate.cli.console import exit_code


def main(script: str) -> int:
    # These processes are short and make few cycles. Collecting would cost a fifth of their time.
    gc.disable()
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # or it scans every installed package for some
    code = exit_code(import_module(f"{__name__}.{script}").run)
    gc.freeze()
    return code
