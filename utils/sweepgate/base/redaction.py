"""Keeps secrets out of plans, logs and results."""

import re
from collections.abc import Mapping

# A name whose last words say that it holds a secret: HF_TOKEN or OPENAI_API_KEY, but not MAX_TOKENS or COMPAT.
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:TOKEN|API_?KEY|ACCESS_KEY|PRIVATE_KEY|SECRET(?:_KEY)?|PASSWORD|PAT)$",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 8


def is_secret(name: str, value: str) -> bool:
    # Short or numeric values are settings such as MAX_BYTES_PER_TOKEN=4096.
    if len(value) < _SHORTEST_SECRET or value.isdigit():
        return False
    return _SECRET_NAME.search(name) is not None


def secrets_in(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if is_secret(name, value)}


def redact(text: str, secrets: Mapping[str, str]) -> str:
    """Replace each secret's value with `$NAME`."""
    for name, value in secrets.items():
        text = text.replace(value, f"${name}")
    return text
