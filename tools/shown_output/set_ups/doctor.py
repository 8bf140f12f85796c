"""A label without GPUs, whose model is not where its settings say."""

from types import SimpleNamespace

from shown_output.example import MASTER, RUNNERS, Example

_RUNNERS = """\
labels:
  cpu: [cpu_0]
launch:
  cpu:
    backend: local
    model-cache: ~/hub
    model-path: ~/models/{model-name}
"""


def prepare(example: Example) -> None:
    example.add_qwen()
    example.replace(MASTER, "runner: mi355x", "runner: cpu")
    example.commit("Serve on the CPU", {RUNNERS: _RUNNERS})
    example.patch("shutil.disk_usage", lambda folder: SimpleNamespace(free=400 * 2**30))
    example.patch("tempfile.tempdir", str(example.path.parent))
