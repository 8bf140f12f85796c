from shown_output.example import MASTER, Example
from shown_output.pages import ROOT

_LIBRARY = "benchmarks/sweepgate.sh"
_CONFIG = """\
qwen-fp8-mi355x-atom:
  image: rocm/atom:v0.1.3
  model: Qwen/Qwen3-32B-FP8
  model-prefix: qwen
  precision: fp8
  framework: atom
  runner: mi355x
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - { tp: 2, conc-list: [4, 8, 16] }
      - { tp: 4, conc-list: [32, 64] }
"""


def prepare(example: Example) -> None:
    """The page writes the script."""
    example.add_qwen()
    example.commit("Serve Qwen with ATOM", {MASTER: _CONFIG, _LIBRARY: (ROOT / _LIBRARY).read_text()})


def ask_for_expert_parallelism(example: Example) -> None:
    example.replace(MASTER, "tp: 4,", "tp: 4, ep: 4,")
