"""Each function makes one mistake, and takes back the one before."""

from shown_output.example import KEY, MASTER, Example
from shown_output.scripted import add_scripted_qwen


def prepare(example: Example) -> None:
    add_scripted_qwen(example)


def misspell_field(example: Example) -> None:
    example.run(f"sweepgate log add {KEY} -m 'Measure again'")
    example.replace(MASTER, "tp: 2, conc-start", "tp: 2, dp-atn: true, conc-start")


def change_without_entry(example: Example) -> None:
    _edit_config(example, "v0.25.1", "v0.26.0")


def misdescribe(example: Example) -> None:
    _edit_config(example, "tp: 2", "tp: 4")
    example.run("sweepgate log add -m 'Serve at TP=8'")


def set_unread_size(example: Example) -> None:
    _edit_config(example, "tp: 2, conc-start", "tp: 2, ep: 2, conc-start")
    example.run("sweepgate log add")


def use_nightly(example: Example) -> None:
    _edit_config(example, "v0.25.1", "nightly")
    example.run("sweepgate log add")


def _edit_config(example: Example, old: str, new: str) -> None:
    example.run("git reset --hard")
    example.replace(MASTER, old, new)
