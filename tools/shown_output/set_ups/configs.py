from shown_output.example import MASTER, Example
from shown_output.scripted import add_scripted_qwen


def prepare(example: Example) -> None:
    add_scripted_qwen(example)
    (example.path / MASTER).unlink()  # the page writes its own
