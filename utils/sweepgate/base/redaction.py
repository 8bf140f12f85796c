"""Keeps secrets out of plans, logs and results."""

import re
from collections.abc import Mapping

_SECRET_NAME = re.compile(r"(?:^|_)(?:TOKEN|API_?KEY|ACCESS_KEY|PRIVATE_KEY|SECRET(?:_KEY)?|PASSWORD|PAT)$", re.I)


def is_secret(name: str, value: str) -> bool:
    # Short or numeric values are settings such as MAX_BYTES_PER_TOKEN=4096.
    return bool(_SECRET_NAME.search(name)) and len(value) >= 8 and not value.isdigit()


def secrets_in(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if is_secret(name, value)}


def redact(text: str, secrets: Mapping[str, str]) -> str:
    """Replace each secret's value with `$NAME`."""
    for name, value in secrets.items():
        text = text.replace(value, f"${name}")
    return text
