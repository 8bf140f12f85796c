from shown_output.example import Example

MASTER = "inferencex-e2e/configs/amd-master.yaml"
RECIPE = "inferencex-e2e/benchmarks/single_node/srt-slurm-recipes/dsr1/8k1k.yaml"
CHANGELOG = "inferencex-e2e/perf-changelog.yaml"

_FILES = {
    MASTER: """\
dsr1-fp8-mi355x-sglang:
  image: lmsysorg/sglang:v0.5.12-rocm700-mi35x
  model: deepseek-ai/DeepSeek-R1-0528
  model-prefix: dsr1
  runner: mi355x
  precision: fp8
  framework: sglang
  srt-recipe-dir: dsr1
  scenarios:
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - { tp: 8, conc-start: 4, conc-end: 64, srt-recipe: 8k1k.yaml }
""",
    RECIPE: """\
roles:
  agg:
    args: { tensor-parallel-size: 8, mem-fraction-static: 0.8 }
    env: { SGLANG_USE_AITER: "1" }
""",
    "inferencex-e2e/configs/runners.yaml": "labels: { mi355x: [mi355x_0] }\nlaunch: { mi355x: { backend: docker } }\n",
}


def _entry(description: str, number: int) -> str:
    link = f"https://github.com/example/InferenceX/pull/{number}"
    return f"- config-keys:\n    - dsr1-fp8-mi355x-sglang\n  description:\n    - {description}\n  pr-link: {link}\n"


def prepare(example: Example) -> None:
    example.commit("Add DeepSeek-R1", _FILES | {CHANGELOG: _entry("Add DeepSeek-R1", 1)})


def edit(example: Example) -> None:
    example.replace(MASTER, "v0.5.12", "v0.5.15")
    example.replace(RECIPE, "0.8", "0.85")


def stop_a_rebase(example: Example) -> None:
    example.run("git checkout -q main")
    example.commit("Measure again", {CHANGELOG: _entry("Add DeepSeek-R1", 1) + "\n" + _entry("Measure again", 2)})
    example.run("git rebase main bump  # exit 1")
