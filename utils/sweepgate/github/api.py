"""GitHub's REST API for one repository: paging, rate limits, retries and timeouts."""

import time
from collections.abc import Iterator
from typing import Any

import requests

ATTEMPTS = 4
TIMEOUT = 30.0
# GitHub asks for a second between writes, and a minute after a limit that names no time.
SECOND = 1.0
LONGEST_WAIT = 900


class ApiError(Exception):
    pass


class Api:
    def __init__(self, url: str, repository: str, token: str) -> None:
        self.origin, self.base = url.rstrip("/"), f"{url.rstrip('/')}/repos/{repository}"
        self.session = requests.Session()
        self.session.headers.update({"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"})
        self.session.headers["Authorization"] = f"Bearer {token}"
        self.last_write = 0.0

    def get(self, path: str) -> Any:
        return _json(self._send("GET", self.base + path))

    def write(self, method: str, path: str, body: object = None, *, repeatable: bool = True) -> None:
        """A write that is not `repeatable` is never sent again once it may have taken effect."""
        time.sleep(max(self.last_write + SECOND - time.monotonic(), 0))
        self._send(method, self.base + path, body, repeatable)
        self.last_write = time.monotonic()

    def pages(self, path: str, key: str | None = None) -> Iterator[Any]:
        """The items of a list, which some routes wrap in an object under `key`."""
        url: str | None = f"{self.base}{path}{'&' if '?' in path else '?'}per_page=100"
        while url:
            if not url.startswith(f"{self.origin}/"):
                raise ApiError("the next page is on another host, which must not see the token")
            response = self._send("GET", url)
            if response.status_code != 204:
                yield from _json(response)[key] if key else _json(response)
            url = response.links.get("next", {}).get("url")

    def _send(self, method: str, url: str, body: object = None, repeatable: bool = True) -> requests.Response:
        for attempt in range(ATTEMPTS):
            wait: float | None = 2**attempt if repeatable else None
            try:
                response = self.session.request(method, url, json=body, timeout=TIMEOUT)
            except requests.RequestException as error:
                problem = type(error).__name__
            else:
                if response.ok:
                    return response
                problem = f"HTTP {response.status_code} {response.text[:200]}"
                if response.status_code < 500:
                    wait = _rate_limit_wait(response, attempt)
            if wait is None or wait > LONGEST_WAIT or attempt == ATTEMPTS - 1:
                break
            time.sleep(wait * SECOND)
        raise ApiError(f"{method} {url.removeprefix(self.base).partition('?')[0]}: {problem}")


def _json(response: requests.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise ApiError(f"HTTP {response.status_code} with a body that is not JSON") from None


def _rate_limit_wait(response: requests.Response, attempt: int) -> float | None:
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    return 60.0 * 2.0**attempt if response.status_code == 429 or "rate limit" in response.text.lower() else None
