"""The repository in which a page's commands run, with a clock and surroundings that are the same everywhere."""

import io
import itertools
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from shown_output.servers import Servers
from sweepgate.base.redaction import redact
from sweepgate.cli.main import main

MASTER = ".github/configs/amd-master.yaml"
RUNNERS = ".github/configs/runners.yaml"
RECIPE = "benchmarks/single_node/srt-slurm-recipes/qwen.yaml"
CHANGELOG = "perf-changelog.yaml"
KEY = "qwen-fp8-mi355x-vllm"

_QWEN = {
    MASTER: f"""\
{KEY}:
  image: vllm/vllm-openai-rocm:v0.25.1
  model: Qwen/Qwen3-32B-FP8
  model-prefix: qwen
  precision: fp8
  framework: vllm
  runner: mi355x
  scenarios:
    fixed-seq-len:
    - isl: 1024
      osl: 1024
      search-space:
      - {{ tp: 2, conc-list: [4, 8, 16], srt-recipe: qwen.yaml }}
""",
    RECIPE: """\
roles:
  agg:
    args:
      tensor-parallel-size: 2
      kv-cache-dtype: fp8
    env:
      VLLM_ROCM_USE_AITER: "1"
""",
    RUNNERS: """\
labels:
  mi355x: [mi355x_0]
hardware:
  mi355x: { gpus-per-node: 8, arch: gfx950, cu-count: 256 }
launch:
  mi355x: { backend: docker, model-cache: ~/.cache/huggingface/hub }
""",
    CHANGELOG: f"""\
- config-keys: [{KEY}]
  description: [Add Qwen3-32B on MI355X]
  pr-link: https://github.com/example/benchmarks/pull/1
""",
}

# The modules that ask for the date.
_CLOCK_READERS = (
    "cli.reusing",
    "results.folder",
    "results.history",
    "results.measurements",
    "results.records",
    "run.reuse",
)
# How a command says that it is meant to be refused, or that another program is meant to fail.
_EXPECTED_EXIT = re.compile(r"\s+# exit (\d+)$")
# Where the words of a `sweepgate` command end, and bash takes its output.
_PIPE = re.compile(r" (?=[|>] )")


class Example:
    """A git repository on `main`, which is empty at first. It is the working folder while the page is followed."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self._stack = stack
        self.now = datetime(2026, 3, 2, 9, tzinfo=UTC)
        self.servers = Servers()

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def replace(self, name: str, old: str, new: str) -> None:
        text = (self.path / name).read_text()
        if old not in text:
            raise ValueError(f"{name} does not hold {old!r}")
        self.write({name: text.replace(old, new)})

    def commit(self, message: str, files: dict[str, str] | None = None) -> None:
        self.write(files or {})
        self.run(f"git add -A && git commit -q --allow-empty -m {shlex.quote(message)}")

    def add_qwen(self) -> None:
        """Commit the config `KEY` with its recipe, its runner and its changelog entry."""
        self.commit("Add Qwen3-32B on MI355X", _QWEN)

    def patch(self, target: str, replacement: object) -> None:
        """Replace a name, such as `shutil.disk_usage`, until the end of the page."""
        self._stack.enter_context(patch(target, replacement))

    def wait(self, **duration: float) -> None:
        """Move the clock on, as in `wait(days=1)`."""
        self.now += timedelta(**duration)

    def run(self, command: str) -> str:
        """What a command prints on both streams, less its progress lines. `sweepgate` runs in this process."""
        self.wait(minutes=1)
        os.environ["GIT_AUTHOR_DATE"] = os.environ["GIT_COMMITTER_DATE"] = self.now.isoformat()
        bare_command = _EXPECTED_EXIT.sub("", command).replace("\\\n", "")
        if command.startswith("sweepgate "):
            code, output = _sweepgate(bare_command)
            # 1 is an answer too: a check, a gate or a job failed.
            allowed = [0, 1]
        else:
            code, output = _bash(bare_command)
            allowed = [0]

        if expected := _EXPECTED_EXIT.search(command):
            allowed = [int(expected[1])]
        if code not in allowed:
            raise RuntimeError(f"`{command}` exited with {code}. If it should, end it with `# exit {code}`.\n{output}")

        output = self.with_shown_paths(output).strip("\n")
        return "".join(f"{line.rstrip()}\n" for line in output.splitlines())

    def with_shown_paths(self, text: str) -> str:
        return text.replace(str(self.path.parent), "/home/you")


def _bash(command: str, given: str = "") -> tuple[int, str]:
    done = subprocess.run(
        ["bash", "-c", command], input=given, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    return done.returncode, done.stdout


def _sweepgate(command: str) -> tuple[int, str]:
    own_part, *piped = _PIPE.split(command, maxsplit=1)
    # Bash splits the words, so that quotes, globs and `$(...)` mean what they do for the reader.
    _, words = _bash(f"printf '%s\\0' {own_part}")

    errors = io.StringIO()
    output = io.StringIO() if piped else errors
    with redirect_stdout(output), redirect_stderr(errors):
        code = main(words.split("\0")[1:-1])
    if piped:
        pipe_code, piped_output = _bash(f"cat {piped[0]}", given=output.getvalue())
        if pipe_code:
            raise RuntimeError(f"the end of `{command}` exited with {pipe_code}.\n{piped_output}")
        errors.write(piped_output)
    return code, errors.getvalue()


@contextmanager
def fresh_example() -> Iterator[Example]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        example = Example(home / "benchmarks", stack)
        example.path.mkdir()
        stack.enter_context(chdir(example.path))
        stack.enter_context(patch.dict(os.environ, _environment(home), clear=True))
        for target, replacement in (_fixed_surroundings(example) | example.servers.stand_ins()).items():
            example.patch(target, replacement)
        example.run("git init -qb main")
        yield example


def _environment(home: Path) -> dict[str, str]:
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    environment |= {"HOME": str(home), "USER": "you", "TZ": "UTC", "LC_ALL": "C.UTF-8", "HF_HUB_OFFLINE": "1"}
    environment |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true", "COLUMNS": "120"}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "You", f"GIT_{role}_EMAIL": "you@example.org"}
    return environment


def _fixed_surroundings(example: Example) -> dict[str, Any]:
    """By the name that it replaces: whatever else would differ from one time or machine to the next."""

    class Clock(datetime):
        @classmethod
        def now(cls, tz: tzinfo | None = None) -> Any:
            return example.now

    starts = itertools.count(1)

    def server_folder(prefix: str, dir: Path) -> Path:
        folder = dir / f"{prefix}{next(starts)}"
        folder.mkdir()
        return folder

    replacements: dict[str, Any] = {f"sweepgate.{module}.datetime": Clock for module in _CLOCK_READERS}
    return replacements | {
        "sweepgate.results.folder.secrets": SimpleNamespace(token_hex=lambda size: "5e" * size),
        "sweepgate.results.folder.tempfile": SimpleNamespace(mkdtemp=server_folder),
        "sweepgate.base.redaction._remembered": {},
        "sweepgate.cli.terminal.TerminalProgress.event": lambda self, text: None,
        # A cell gets its shown path before the columns are laid out.
        "sweepgate.cli.terminal.redact": lambda text, *secrets: redact(example.with_shown_paths(text), *secrets),
        "socket.gethostname": lambda: "node-1",
    }
