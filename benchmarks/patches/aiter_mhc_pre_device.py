"""Make aiter's `mhc_pre` allocate its scratch tensors on the device of its input.

aiter before v0.1.14 puts them on the process's default device. ROCm/aiter PR 2916 is the upstream fix.
This runs inside the serving image, so it uses only the standard library.
"""

from __future__ import annotations

import ast
import importlib.util
import shutil
import sys
from pathlib import Path

TENSORS = ["out_pad", "sqrsum", "post_mix", "comb_mix", "layer_input"]


class UnrecognisedError(Exception):
    pass


def installed_module() -> Path:
    # Importing aiter would compile kernels. Finding a top-level package imports nothing.
    spec = importlib.util.find_spec("aiter")
    for folder in (spec and spec.submodule_search_locations) or ():
        if (path := Path(folder, "ops", "mhc.py")).is_file():
            return path
    raise UnrecognisedError("aiter/ops/mhc.py is not installed")


def mhc_pre(source: bytes) -> ast.FunctionDef:
    found = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef) and node.name == "mhc_pre"]
    if len(found) != 1 or "residual" not in [argument.arg for argument in found[0].args.args]:
        raise UnrecognisedError("expected one function mhc_pre(residual, ...)")
    return found[0]


def assignments(function: ast.FunctionDef, name: str) -> list[ast.Assign]:
    return [n for n in ast.walk(function) if isinstance(n, ast.Assign) and ast.unparse(n.targets[0]) == name]


def allocations(function: ast.FunctionDef) -> list[ast.Call]:
    calls = []
    for name in TENSORS:
        values = [assignment.value for assignment in assignments(function, name)]
        empties = [v for v in values if isinstance(v, ast.Call) and ast.unparse(v.func) == "torch.empty"]
        if len(empties) != 1 or "dtype" not in [keyword.arg for keyword in empties[0].keywords]:
            raise UnrecognisedError(f"expected one `{name} = torch.empty(..., dtype=...)` in mhc_pre")
        calls += empties
    return sorted(calls, key=lambda call: call.lineno)


def is_fixed(source: bytes) -> bool:
    function = mhc_pre(source)
    calls = allocations(function)
    devices = [ast.unparse(k.value) for call in calls for k in call.keywords if k.arg in ("device", None)]
    local = [(ast.unparse(node.value), node.lineno < calls[0].lineno) for node in assignments(function, "device")]
    right = {"residual.device", "device"} if local == [("residual.device", True)] else {"residual.device"}
    if len(devices) == len(calls) and set(devices) <= right:
        return True
    if devices or any(isinstance(node, ast.Name) and node.id == "device" for node in ast.walk(function)):
        raise UnrecognisedError("mhc_pre chooses devices in a way that is neither the known fault nor its fix")
    return False


def fixed(source: bytes) -> bytes:
    function, lines = mhc_pre(source), source.splitlines(keepends=True)
    calls = allocations(function)
    for call in reversed(calls):
        last = call.keywords[-1]
        row, column = (last.end_lineno or 0) - 1, last.end_col_offset
        lines[row] = lines[row][:column] + b", device=device" + lines[row][column:]
    first = next(node for node in reversed(function.body) if node.lineno <= calls[0].lineno)
    line = lines[first.lineno - 1]
    lines.insert(first.lineno - 1, line[: first.col_offset] + b"device = residual.device" + line[len(line.rstrip()) :])
    return b"".join(lines)


def main() -> str:
    path = installed_module()
    source = path.read_bytes()
    if is_fixed(source):
        return f"{path} already has the fix"
    patched = fixed(source)
    if not is_fixed(patched):
        raise UnrecognisedError("the edit did not give the fixed form")
    draft = path.with_suffix(".py.patched")
    draft.write_bytes(patched)
    shutil.copymode(path, draft)
    draft.replace(path)
    return f"patched {path}"


if __name__ == "__main__":
    try:
        print(f"aiter mhc_pre patch: {main()}")
    except (UnrecognisedError, SyntaxError, OSError) as error:
        sys.exit(f"aiter mhc_pre patch failed, and changed nothing: {error}. Check it against this image's aiter.")
