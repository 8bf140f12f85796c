from shown_output.example import Example
from shown_output.set_ups import verdicts


def prepare(example: Example) -> None:
    verdicts.prepare(example)
