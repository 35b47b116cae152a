"""A mock of GitHub: its comment API on loopback, event payloads, and repositories to clone."""

import json
import re
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "ghs_made_up_job_token"
BOT = "github-actions[bot]"
REFUSAL = (403, {"message": "Resource not accessible by integration"}, {})


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: dict


class MockGitHub(ThreadingHTTPServer):
    """Serves pull request 7 of o/r. `intercept(call)` may answer first, with (status, body, headers)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.login = BOT
        self.comments, self.files, self.calls = [], [], []
        self.intercept = lambda call: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    @property
    def writes(self):
        return [call for call in self.calls if call.method != "GET" and call.path != "/graphql"]

    def add_comment(self, body, login=BOT):
        self.comments.append({"id": len(self.comments) + 1, "body": body, "user": {"login": login}})
        return self.comments[-1]

    def answer(self, call):
        path = urlsplit(call.path).path
        if call.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        if len(call.body.get("body", "")) > 65_536:
            return 422, {"message": "Body is too long"}, {}
        match call.method, path:
            case "GET", "/user":
                return REFUSAL if self.login.endswith("[bot]") else (200, {"login": self.login}, {})
            case "POST", "/graphql":
                return 200, {"data": {"viewer": {"login": self.login}}}, {}
            case "GET", "/repos/o/r/pulls/7/files":
                return self._page(self.files, call.path)
            case "GET", "/repos/o/r/issues/7/comments":
                return self._page(self.comments, call.path)
            case "POST", "/repos/o/r/issues/7/comments":
                return 201, self.add_comment(call.body["body"], self.login), {}
            case "PATCH", _ if number := re.fullmatch(r"/repos/o/r/issues/comments/(\d+)", path):
                self.comments[int(number[1]) - 1].update(call.body)
                return 200, {}, {}
        return 404, {"message": "Not Found"}, {}

    def _page(self, entries, address):
        parts = urlsplit(address)
        query = {"page": 1, "per_page": 30} | {k: int(v[0]) for k, v in parse_qs(parts.query).items()}
        end = query["page"] * query["per_page"]
        link = f'<{self.url}{parts.path}?per_page={query["per_page"]}&page={query["page"] + 1}>; rel="next"'
        return 200, entries[end - query["per_page"] : end], {"Link": link} if end < len(entries) else {}


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        call = Call(self.command, self.path, dict(self.headers), json.loads(sent or "{}"))
        self.server.calls.append(call)
        status, content, headers = self.server.intercept(call) or self.server.answer(call)
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"content-length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = serve  # noqa: N815

    def log_message(self, *arguments):
        pass


def pull_request(head_repository="o/r", head_sha="1" * 40, base_sha="2" * 40):
    return {
        "action": "opened",
        "number": 7,
        "repository": {"full_name": "o/r", "default_branch": "main"},
        "pull_request": {
            "number": 7,
            "head": {"ref": "topic", "sha": head_sha, "repo": {"full_name": head_repository}},
            "base": {"ref": "main", "sha": base_sha, "repo": {"full_name": "o/r"}},
        },
    }


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout.strip()


def commit(folder, message="change"):
    if not (folder / ".git").exists():
        git(folder, "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    return git(folder, "rev-parse", "HEAD")


def merge_for_pull_request(origin):
    """Make refs/pull/7/merge from the branches main and topic, as GitHub does."""
    git(origin, "checkout", "-q", "--detach", "main")
    git(origin, "merge", "-q", "--no-ff", "-m", "merge", "topic")
    git(origin, "update-ref", "refs/pull/7/merge", "HEAD")


def shallow_checkout(origin, ref, folder):
    """One commit and no branch, as actions/checkout leaves by default."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q")
    git(folder, "remote", "add", "origin", origin.as_uri())
    git(folder, "fetch", "-q", "--depth=1", "origin", ref)
    git(folder, "checkout", "-q", "--detach", "FETCH_HEAD")
    return folder
