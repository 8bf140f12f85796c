"""Nightly runs of one config, with four commits between two of the nights. The second of them slows the server."""

from shown_output.example import CHANGELOG, KEY, MASTER, RECIPE, Example


def prepare(example: Example) -> None:
    example.write({".gitignore": "runs/\n"})
    example.add_qwen()
    example.servers.slowdown = lambda server: 1.12 if "--max-num-batched-tokens 2048" in server else 1
    for night in (1, 2, 3):
        _measure_and_store(example, night)

    example.commit("Describe the runners", {"README.md": "The MI355X nodes are in rack 4.\n"})
    example.replace(RECIPE, "fp8\n", "fp8\n      max-num-batched-tokens: 2048\n")
    _commit_with_entry(example, "Limit the tokens of a batch", pull=14)
    example.replace(MASTER, "v0.25.1", "v0.25.2")
    _commit_with_entry(example, "Update vLLM to 0.25.2", pull=15)
    example.commit("Correct the rack", {"README.md": "The MI355X nodes are in rack 5.\n"})
    for night in (4, 5):
        _measure_and_store(example, night)


def _measure_and_store(example: Example, night: int) -> None:
    example.run(f"sweepgate run {KEY} --no-evals --output runs/night-{night}")
    example.run(f"sweepgate history add runs/night-{night}")
    example.wait(days=1)


def _commit_with_entry(example: Example, description: str, pull: int) -> None:
    entry = f"- config-keys: [{KEY}]\n  description: [{description}]\n"
    entry += f"  pr-link: https://github.com/example/benchmarks/pull/{pull}\n"
    example.commit(description, {CHANGELOG: (example.path / CHANGELOG).read_text() + entry})
