"""The workflow run that this process is part of: its event, outputs, summary and annotations."""

import base64
import os
import secrets
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sweepgate.base.findings import usage_error
from sweepgate.base.git import Git
from sweepgate.config.stored import read_json
from sweepgate.github.api import Api


def variable(name: str) -> str:
    if value := os.environ.get(name):
        return value
    raise usage_error(f"{name} is not set", "This command is a step of sweepgate's workflows; see docs/github.md.")


@dataclass(frozen=True)
class Workflow:
    event_name: str
    repository: str
    run_id: int
    attempt: int
    server: str

    @classmethod
    def current(cls) -> "Workflow":
        run_id, attempt = int(variable("GITHUB_RUN_ID")), int(os.environ.get("GITHUB_RUN_ATTEMPT") or 1)
        server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        return cls(variable("GITHUB_EVENT_NAME"), variable("GITHUB_REPOSITORY"), run_id, attempt, server)

    @cached_property
    def event(self) -> Any:
        return read_json(Path(variable("GITHUB_EVENT_PATH")))

    @cached_property
    def api(self) -> Api:
        return Api(variable("GITHUB_API_URL"), self.repository, variable("GITHUB_TOKEN"))

    def run_url(self, run_id: int | None = None) -> str:
        return f"{self.server}/{self.repository}/actions/runs/{run_id or self.run_id}"

    def pr_url(self, number: int) -> str:
        return f"{self.server}/{self.repository}/pull/{number}"

    def with_token(self, git: Git) -> Git:
        """Checkouts keep no credentials. This passes them to each call, off the command line."""
        header = base64.b64encode(f"x-access-token:{variable('GITHUB_TOKEN')}".encode()).decode()
        env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"http.{self.server}/.extraheader"}
        return Git(git.root, env | {"GIT_CONFIG_VALUE_0": f"Authorization: basic {header}"})


def set_outputs(**values: str) -> None:
    with Path(variable("GITHUB_OUTPUT")).open("a", encoding="utf-8") as file:
        for name, value in values.items():
            delimiter = secrets.token_hex(16)
            file.write(f"{name.replace('_', '-')}<<{delimiter}\n{value}\n{delimiter}\n")


def add_summary(markdown: str) -> None:
    with Path(variable("GITHUB_STEP_SUMMARY")).open("a", encoding="utf-8", errors="replace") as file:
        file.write(markdown + "\n")
