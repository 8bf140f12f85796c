import shutil

from shown_output.demo import use_demo_figures
from shown_output.example import Example
from shown_output.pages import ROOT


def prepare(example: Example) -> None:
    """The steps of `make demo`, up to its comparison."""
    use_demo_figures(example)
    shutil.copytree(ROOT / "tools/demo/project", example.path, dirs_exist_ok=True)
    example.commit("Serve SmolLM2")
    example.run("sweepgate run smollm2 --output runs/before")
    example.replace("benchmarks/single_node/srt-slurm-recipes/smollm2.yaml", "batch-tokens: 512", "batch-tokens: 2")
    example.run("sweepgate run smollm2 --output runs/after")
