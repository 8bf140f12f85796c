"""A config that was measured, and has gained a concurrency since."""

from shown_output.example import KEY, MASTER, Example


def prepare(example: Example) -> None:
    example.write({".gitignore": "runs/\n"})
    example.add_qwen()
    example.run(f"sweepgate run {KEY} --output runs/monday")
    example.replace(MASTER, "[4, 8, 16]", "[4, 8, 16, 32]")
    example.commit("Add concurrency 32")
