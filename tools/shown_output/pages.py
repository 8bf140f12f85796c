"""Goes through a page from top to bottom, as its reader would: writes its files and runs its commands."""

import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from shown_output.example import Example, fresh_example

ROOT = Path(__file__).parents[2]

# A fenced block, or a comment that names a function of the page's set-up.
_PART = re.compile(r"^```(?P<language>\w*)\n(?P<body>.*?)^```$|^<!-- set-up: (?P<function>\w+) -->$", re.M | re.S)
# The first line of a block that is a whole file, such as `# configs/amd-master.yaml`.
_FILE_NAME = re.compile(r"# (\S+\.(?:yaml|sh))\n")
# A line that ends in a backslash goes on in the next.
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)$", re.M)


def all_pages() -> list[Path]:
    """The pages that show output."""
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in pages if "```console\n" in page.read_text()]


def with_output(page: Path) -> str:
    """The page's text, with what each of its commands prints today."""
    set_up = _set_up_of(page)
    with fresh_example() as example:
        if hasattr(set_up, "prepare"):
            set_up.prepare(example)
        return _PART.sub(lambda part: _follow(part, example, set_up), page.read_text())


def _set_up_of(page: Path) -> ModuleType:
    """A page without a module of its own gets the package, which has no functions."""
    name = f"shown_output.set_ups.{page.stem.lower().replace('-', '_')}"
    return import_module(name if find_spec(name) else "shown_output.set_ups")


def _follow(part: re.Match[str], example: Example, set_up: ModuleType) -> str:
    """Do what a part of the page says, and return its new text."""
    if part["function"]:
        getattr(set_up, part["function"])(example)
    elif part["language"] == "console":
        transcript = ""
        for command in _COMMAND.findall(part["body"]):
            transcript += f"$ {command}\n{example.run(command)}"
        return f"```console\n{transcript}```"
    elif file_name := _FILE_NAME.match(part["body"]):
        example.write({file_name[1]: part["body"]})
    return part[0]
