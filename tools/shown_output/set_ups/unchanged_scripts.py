from shown_output.example import MASTER, RUNNERS, Example

_SCRIPT = "benchmarks/single_node/dsr1_fp8_mi300x.sh"
_CONFIG = """\
dsr1-fp8-mi300x-sglang:
  image: lmsysorg/sglang:v0.5.10-rocm700-mi30x
  model: deepseek-ai/DeepSeek-R1-0528
  model-prefix: dsr1
  precision: fp8
  framework: sglang
  runner: mi300x
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - { tp: 8, conc-start: 4, conc-end: 64 }
"""
_RUNNERS = """\
labels:
  mi300x: [mi300x_0]
launch:
  mi300x: { backend: docker }
"""
# It has the names of the two functions of InferenceX's library that the page's script calls.
_LIBRARY = """\
wait_for_server_ready() { until curl -sf "http://127.0.0.1:$PORT/health"; do sleep 5; done; }
run_benchmark_serving() { python3 utils/benchmark_serving.py --ignore-eos "$@"; }
"""


def prepare(example: Example) -> None:
    """The page writes the script."""
    files = {MASTER: _CONFIG, RUNNERS: _RUNNERS, "benchmarks/benchmark_lib.sh": _LIBRARY}
    example.commit("Add DeepSeek-R1 on MI300X", files)


def send_requests_in_bursts(example: Example) -> None:
    example.replace(_SCRIPT, "--backend vllm", "--backend vllm --burstiness 0.5")
