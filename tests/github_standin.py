"""A loopback stand-in for GitHub's REST API, with the reply shapes that GitHub documents."""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

PAGE = 2  # small, so that every list is paged


class GitHub(ThreadingHTTPServer):
    def __init__(self, port=0, **state):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.state = {"permissions": {"maintainer": "write"}, "pull": {}, "runs": [], "comments": [], "statuses": []}
        self.state |= {"calls": []} | state
        # Pairs of a route's pattern and a canned (status, headers, delay), each used once.
        self.faults = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __getattr__(self, name):
        return self.__dict__["state"][name]

    def writes(self):
        return [call for call in self.calls if not call.startswith("GET")]

    def handle_error(self, *_):
        pass

    def answer(self, call, body, query):
        if match := re.fullmatch(r"GET /collaborators/(.+)/permission", call):
            return 200, {"permission": self.permissions.get(match[1], "read"), "user": {"login": match[1]}}
        if re.fullmatch(r"(GET|PATCH) /pulls/\d+", call):
            self.pull.update(body or {})
            return 200, self.pull
        if match := re.fullmatch(r"GET /commits/(\w+)/statuses", call):
            return 200, [status for status in reversed(self.statuses) if status["sha"] == match[1]]
        if match := re.fullmatch(r"POST /statuses/(\w+)", call):
            if len(body["description"]) > 140:
                return 422, {"message": "Validation Failed"}
            self.statuses.append({"target_url": None} | body | {"sha": match[1]})
            return 201, body
        if body and len(body.get("body", "")) > 65536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        if re.fullmatch(r"GET /issues/\d+/comments", call):
            return 200, self.comments
        if re.fullmatch(r"POST /issues/\d+/comments", call):
            self.comments.append(
                body | {"id": len(self.comments), "user": {"login": "github-actions[bot]", "type": "Bot"}}
            )
            return 201, self.comments[-1]
        if match := re.fullmatch(r"PATCH /issues/comments/(\d+)", call):
            self.comments[int(match[1])].update(body)
            return 200, body
        if re.fullmatch(r"POST /issues/\d+/labels", call):
            self.pull["labels"] += [{"name": name} for name in body["labels"]]
            return 200, self.pull["labels"]
        if match := re.fullmatch(r"DELETE /issues/\d+/labels/(.+)", call):
            self.pull["labels"].remove({"name": match[1]})
            return 200, self.pull["labels"]
        if call == "GET /actions/workflows/sweep.yml/runs":
            return 200, {"workflow_runs": [run for run in self.runs if [run["status"]] == query["status"]]}
        if match := re.fullmatch(r"GET /actions/runs/(\d+)", call):
            return 200, next(run for run in self.runs if run["id"] == int(match[1]))
        if match := re.fullmatch(r"POST /actions/runs/\d+/(cancel|rerun-failed-jobs)", call):
            return (202 if match[1] == "cancel" else 201), {}
        return 404, {"message": "Not Found"}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        github, url = self.server, urlsplit(self.path)
        call, query = f"{self.command} {unquote(url.path).removeprefix('/repos/o/r')}", parse_qs(url.query)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "null")
        github.calls.append(call)
        headers = {}
        if fault := next((fault for fault in github.faults if re.search(fault[0], call)), None):
            github.faults.remove(fault)
            (status, headers, delay), reply = fault[1], {"message": "Planted"}
            time.sleep(delay)
        elif self.headers["Authorization"] != "Bearer stand-in-token":
            status, reply = 401, {"message": "Bad credentials"}
        else:
            status, reply = github.answer(call, body, query)
        if self.command == "GET" and isinstance(reply, list):
            page = int(query.get("page", [1])[0])
            if len(reply) > page * PAGE:
                headers = {"Link": f'<{github.url}{url.path}?page={page + 1}>; rel="next"'}
            reply = reply[(page - 1) * PAGE : page * PAGE]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass


def pull_request(head, *labels, source="o/r", **fields):
    repository = {"full_name": source, "pushed_at": "2026-01-01T10:00:00Z"}
    pull = {"number": 7, "title": "Tune", "state": "open", "draft": False, "user": {"login": "author"}}
    pull |= {"head": {"sha": head, "ref": "pr", "repo": repository}, "base": {"ref": "main"}}
    return pull | {"labels": [{"name": name} for name in labels]} | fields


def comment_event(body, login="maintainer", at="2026-01-01T11:00:00Z"):
    comment = {"body": body, "user": {"login": login, "type": "User"}, "created_at": at}
    return {"action": "created", "comment": comment, "issue": {"number": 7, "pull_request": {"url": "x"}}}


if __name__ == "__main__":
    # STATE_FILE COMMAND...: serves on a fixed port for as long as the command runs, then saves its state.
    import subprocess
    from pathlib import Path

    github = GitHub(18080, **json.loads(Path(sys.argv[1]).read_text()))
    code = subprocess.call(sys.argv[2:])
    Path(sys.argv[1]).write_text(json.dumps(github.state))
    sys.exit(code)
