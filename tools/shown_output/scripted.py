"""The example config with a launch script in place of its recipe, for the pages whose examples edit a script."""

from shown_output.example import MASTER, RECIPE, Example
from sweepgate.adopt.templates import SCRIPT_LIBRARY, template

SCRIPT = "benchmarks/single_node/qwen_fp8_mi355x_vllm.sh"

_SCRIPT_TEXT = """\
#!/usr/bin/env bash
source "${BASH_SOURCE%/*}/../sweepgate.sh"

serve vllm serve "$MODEL" --port "$PORT" --tensor-parallel-size "$TP" --gpu-memory-utilization 0.9
"""
_LONG_PROMPTS = """\
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 2, conc-start: 4, conc-end: 64 }
"""


def add_scripted_qwen(example: Example) -> None:
    """Commit it with the workloads 1k1k and 8k1k, and start a branch."""
    example.add_qwen()
    (example.path / RECIPE).unlink()
    example.replace(MASTER, ", srt-recipe: qwen.yaml }\n", " }\n" + _LONG_PROMPTS)
    example.write({path: template(path).decode() for path in SCRIPT_LIBRARY})
    example.commit("Serve it with a script", {SCRIPT: _SCRIPT_TEXT})
    example.run("git checkout -b change")
