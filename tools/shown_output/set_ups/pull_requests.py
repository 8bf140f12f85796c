"""A pull request that slows a server down. The workflow's steps sweep it, against the tests' stand-in for GitHub."""

import json
import os
import re
import runpy

from shown_output.example import CHANGELOG, KEY, RECIPE, Example
from shown_output.pages import ROOT

_SETTINGS = """\
history: ../history
github:
  sweep-labels:
    full-sweep-enabled: {}
"""
_ENTRY = f"""
- config-keys: [{KEY}]
  description: [Turn aiter off]
  pr-link: auto
"""
# One output in the file that GITHUB_OUTPUT names.
_REQUEST = re.compile(r"^request<<\w+\n(.*)$", re.M)
# What GitHub does not display.
_HIDDEN = re.compile(r"^<!--.*-->\n?", re.M)


def prepare(example: Example) -> None:
    _measure_main(example)
    example.run("git checkout -b no-aiter")
    example.replace(RECIPE, 'AITER: "1"', 'AITER: "0"')
    example.commit("Turn aiter off", {CHANGELOG: (example.path / CHANGELOG).read_text() + _ENTRY})
    example.servers.slowdown = lambda server: 1.1

    stand_in = runpy.run_path(str(ROOT / "tests/github_standin.py"))
    pull = stand_in["pull_request"](example.run("git rev-parse HEAD").strip(), "full-sweep-enabled")
    with stand_in["GitHub"](pull=pull) as github:
        os.environ |= {"GITHUB_API_URL": github.url, "GITHUB_TOKEN": stand_in["TOKEN"]}
        try:
            _sweep(example, {"action": "synchronize", "pull_request": pull})
        finally:
            github.shutdown()
    [comment] = github.comments
    example.write({"comment.md": _HIDDEN.sub("", comment["body"])})


def _measure_main(example: Example) -> None:
    """Several runs tell history how noisy the points are."""
    example.write({".github/configs/sweepgate.yaml": _SETTINGS})
    example.add_qwen()
    example.run("git update-ref refs/remotes/origin/main HEAD")
    for day in range(5):
        example.run(f"sweepgate run {KEY} --output ../main-{day}")
        example.run(f"sweepgate history add ../main-{day}")
        example.wait(days=1)


def _sweep(example: Example, event: dict[str, object]) -> None:
    home = example.path.parent
    example.patch("sweepgate.github.api.SECONDS_BETWEEN_WRITES", 0)
    os.environ |= {"GITHUB_REPOSITORY": "o/r", "GITHUB_RUN_ID": "100", "GITHUB_EVENT_NAME": "pull_request"}
    for name in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY"):
        os.environ[f"GITHUB_{name}"] = str(home / name)
    (home / "EVENT_PATH").write_text(json.dumps(event))

    example.run("sweepgate github admit")
    [os.environ["SWEEPGATE_REQUEST"]] = _REQUEST.findall((home / "OUTPUT").read_text())
    example.run("sweepgate github plan --artifacts ../artifacts --output ../artifacts/plan")
    [job] = json.loads((home / "artifacts/plan/plan.json").read_text())["jobs"]
    os.environ["SWEEPGATE_JOB"] = job["id"]
    example.run("sweepgate github run --artifacts ../artifacts --output ../artifacts/results/job")
    example.run("sweepgate github finish --artifacts ../artifacts --output ../output")
