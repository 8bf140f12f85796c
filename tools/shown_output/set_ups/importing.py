"""Small files in the forms that ATOM and vLLM use, in checkouts beside the repository."""

import json

from shown_output.example import Example

_CATALOGUE = {
    "default_scenarios": [{"isl": 1024, "osl": 1024, "concurrency": [4, 8, 16]}],
    "models": [
        {
            "display": "DeepSeek-R1",
            "path": "amd/DeepSeek-R1-MXFP4",
            "prefix": "dsr1",
            "runner": "mi355x",
            "config": {"tp": 8},
            "variants": [{}, {"label": "MTP", "suffix": "-mtp", "extra_args": "--method mtp"}],
        }
    ],
}
_RUNNERS = "runners:\n  mi355x: { gpu_arch: MI355, gpu_count: 8 }\n"
_EVAL = "model_name: Qwen/Qwen3-32B-FP8\naccuracy_threshold: 0.9\nnum_questions: 1319\nnum_fewshot: 5\n"


def prepare(example: Example) -> None:
    example.commit("Start the repository")
    example.write(
        {
            "../ATOM/.github/benchmark/models.json": json.dumps(_CATALOGUE),
            "../ATOM/.github/runner-config.yml": _RUNNERS,
            "../vllm/tests/evals/gsm8k/configs/Qwen3-32B-FP8.yaml": _EVAL,
        }
    )
