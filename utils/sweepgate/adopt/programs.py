"""Which program a command runs, as opposed to the files that it only names."""

import re

# They run the command that follows them.
_WRAPPERS = frozenset({"env", "exec", "time", "timeout", "sudo", "nice", "uv", "poetry", "pipenv", "run"})
# `python3.12`, `.venv/bin/python` or `$PYTHON`.
_INTERPRETER = re.compile(r"(.*/)?(python[\d.]*|bash|sh)|\$\{?\w*PY(THON\w*)?\}?")
# Options of Python and of `uv run` whose value is the next word.
_TAKE_A_VALUE = frozenset(
    {"-W", "-X", "-p", "-w", "--python", "--with", "--with-requirements", "--with-editable"}
    | {"--project", "--directory", "--group", "--extra", "--env-file", "--exclude-newer"}
)
# `NAME=value` for `env`, or `10m` for `timeout`.
_WRAPPERS_ARGUMENT = re.compile(r"\w+=.*|\d+[smh]?", re.S)


def program_of(words: list[str]) -> str:
    """The file name of the script or program. A module counts as its file, so `python -m a.b` gives `b.py`."""
    return program_path(words).rpartition("/")[2]


def program_path(words: list[str]) -> str:
    """Like `program_of`, with the folders that the command names. `python -m a.b` gives `a/b.py`."""
    remaining = iter(words)
    for word in remaining:
        if word == "-c":
            return ""
        if word == "-m":
            module = next(remaining, "")
            return f"{module.replace('.', '/')}.py"
        if word in _TAKE_A_VALUE:
            next(remaining, "")
        elif not _leads_up_to_program(word):
            return word
    return ""


def runs_tests(words: list[str]) -> bool:
    return program_of(words).removesuffix(".py") in ("pytest", "unittest")


def _leads_up_to_program(word: str) -> bool:
    if word.startswith("-") or word in _WRAPPERS:
        return True
    return bool(_INTERPRETER.fullmatch(word) or _WRAPPERS_ARGUMENT.fullmatch(word))
