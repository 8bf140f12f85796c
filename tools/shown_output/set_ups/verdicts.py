from shown_output.example import KEY, RECIPE, Example


def prepare(example: Example) -> None:
    """A run of main, and one of a branch that is slower."""
    example.add_qwen()
    example.servers.slowdown = lambda server: 1.11 if "VLLM_ROCM_USE_AITER=0" in server else 1
    example.run(f"sweepgate run {KEY} --output runs/before")

    example.wait(days=1)
    example.run("git checkout -qb no-aiter")
    example.replace(RECIPE, 'AITER: "1"', 'AITER: "0"')
    example.commit("Turn aiter off")
    example.run(f"sweepgate run {KEY} --output runs/after")
