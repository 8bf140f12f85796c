"""An OpenAI-style server's address, and the single requests that are not timed."""

import http.client
import json
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from sweepgate.base.findings import usage_error

ROUTES = {"completions": "/v1/completions", "chat": "/v1/chat/completions"}


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    tls: bool = False
    prefix: str = ""
    api_key: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str, api_key_env: str | None = None) -> "Endpoint":
        """`url` may end in `/v1` or a whole route. A key is sent only if its variable is named."""
        remedy = "Write it like http://127.0.0.1:8000."
        try:
            parts = urlsplit(url if "://" in url else f"http://{url}")
            port = parts.port or (443 if parts.scheme == "https" else 80)
        except ValueError:
            raise usage_error("the server's address is not a URL", remedy) from None
        if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[^!-~]", url):
            raise usage_error("the server's address is not an HTTP URL", remedy)
        if parts.username or parts.query:
            raise usage_error("the server's address holds credentials or a query", "Pass a key with --api-key-env.")
        key = os.environ.get(api_key_env, "").strip() if api_key_env else ""
        if api_key_env and not (key and key.isascii() and key.isprintable()):
            raise usage_error("the variable that --api-key-env names holds no key", "Export it, and pass its name.")
        prefix = re.sub(r"(/v1(/chat)?(/completions)?)?/*$", "", parts.path, count=1)
        return cls(parts.hostname, port, parts.scheme == "https", prefix, key)

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.authority}{self.prefix}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}
        )

    def without_key(self, text: str) -> str:
        """Servers echo a wrong key in their errors."""
        return text.replace(self.api_key, "[API key]") if self.api_key else text

    def call(self, route: str, body: Any = None, timeout: float = 5) -> tuple[int, str]:
        """Status and text. The status is 0 if the server does not answer. No proxy is used."""
        connect = http.client.HTTPSConnection if self.tls else http.client.HTTPConnection
        connection = connect(self.host, self.port, timeout=timeout)
        try:
            method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
            connection.request(method, self.prefix + route, data, self.headers)
            response = connection.getresponse()
            return response.status, self.without_key(response.read(2**20).decode(errors="replace"))
        except (OSError, http.client.HTTPException) as error:
            return 0, str(error)
        finally:
            connection.close()

    def is_healthy(self, route: str = "/health") -> bool:
        status, _ = self.call(route, timeout=2)
        return status == 200 or (status == 404 and self.call("/v1/models", timeout=2)[0] == 200)
