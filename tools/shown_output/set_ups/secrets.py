"""A runner that has a token."""

import os

from shown_output.example import Example


def prepare(example: Example) -> None:
    os.environ["HF_TOKEN"] = "hf_Example0nlyNotARealToken"
