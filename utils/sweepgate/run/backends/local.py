"""On this machine, with no container. The config's image is not used."""

import os
import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from sweepgate.base.process import Command
from sweepgate.config.runners import Site
from sweepgate.run.backends.protocol import Node, Start


def this_machine() -> Node:
    return Node(socket.gethostname(), "127.0.0.1")


@dataclass(frozen=True)
class Local:
    site: Site

    def nodes(self) -> list[Node]:
        return [this_machine()]

    def fetch(self, image: str, node: Node) -> Command | None:
        return None

    def start(self, start: Start) -> Command:
        # A server installed beside sweepgate is found even if its environment was not activated.
        env = {"PATH": os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])}
        env |= {"HF_HUB_CACHE": self.site.model_cache} if self.site.model_cache else {}
        return Command(["bash", f"./{start.script}"], start.root, env | start.variables)
