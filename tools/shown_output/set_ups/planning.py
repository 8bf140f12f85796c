from shown_output.example import Example
from shown_output.scripted import SCRIPT, add_scripted_qwen


def prepare(example: Example) -> None:
    add_scripted_qwen(example)
    example.replace(SCRIPT, "utilization 0.9", "utilization 0.95")
    example.run("sweepgate log add -m 'Give the KV cache more memory'")
    example.commit("Give the KV cache more memory")
