from shown_output.example import MASTER, Example
from shown_output.scripted import add_scripted_qwen


def prepare(example: Example) -> None:
    add_scripted_qwen(example)
    example.replace(MASTER, "v0.25.1", "v0.26.0")
