import contextlib
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from skill_eval.checks.network import Http, Tcp


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        elsewhere = f"http://localhost:{self.server.server_port}/ok"
        target = {"/moved": "/ok", "/away": elsewhere, "/loop": "/loop"}.get(self.path)
        warming = self.path == "/warming" and len(self.server.paths) < 3
        self.send_response(302 if target else 503 if warming else 404 if self.path == "/gone" else 200)
        if target:
            self.send_header("location", target)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write("café is up".encode())
            while self.path == "/endless":
                self.wfile.write(b".")
                time.sleep(0.02)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service():
    """It holds its port, and refuses connections until `start`."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
    server.server_bind()
    server.paths, server.url = [], f"http://127.0.0.1:{server.server_port}"

    def start():
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(server.shutdown)

    server.start = start
    with server, contextlib.ExitStack() as stack:
        yield server


@pytest.mark.parametrize(
    ("path", "fields", "passed", "ending"),
    [
        ("/ok", {"status": 200, "body_contains": "café"}, True, 'answered 200 with "café"'),
        ("/gone", {}, True, "answered 404"),
        ("/gone", {"status": 200}, False, "answered 404, expected 200"),
        ("/ok", {"method": "POST", "status": 200}, False, "answered 501, expected 200"),
        ("/ok", {"body_contains": "tea"}, False, 'answered 200 without "tea"'),
        ("/moved", {"status": 200}, True, "answered 200"),
        ("/moved", {"status": 302}, True, "answered 302"),
        ("/away", {"status": 200}, False, "answered 302, expected 200"),
        ("/loop", {"status": 200}, False, "answered 302, expected 200"),
        ("/warming", {"status": 200}, True, "answered 200"),
        ("/endless", {"body_contains": "up"}, True, 'with "up"'),
        ("/endless", {"body_contains": "tea", "timeout": 0.5}, False, 'without "tea"'),
    ],
)
def test_http(grade, service, path, fields, passed, ending):
    service.start()
    result = grade(Http(url=service.url + path, **fields))
    assert result.passed is passed
    assert result.reason.endswith(ending)


def test_a_proxy_is_not_used(grade, service, monkeypatch):
    service.start()
    monkeypatch.setenv("http_proxy", service.url)
    assert grade(Http(url=f"{service.url}/ok")).passed is True
    assert service.paths == ["/ok"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["http", "tcp"])
def test_a_probe_fails_while_nothing_listens_and_waits_for_a_late_start(grade, service, kind):
    check = Http(url=service.url) if kind == "http" else Tcp(port=service.server_port)
    failure = grade(check.model_copy(update={"timeout": 0.2}))
    assert failure.passed is False
    assert failure.reason.endswith("was not up within 0.2 s: Connection refused")
    late = threading.Timer(0.3, service.start)
    late.start()
    assert grade(check).passed is True
    late.join()


@pytest.mark.parametrize("check", [Http(url="not an address"), Http(url="http://")])
def test_an_address_that_is_not_one_is_an_error(grade, check):
    result = grade(check)
    assert (result.passed, result.error_cause) == (None, "task")


@pytest.mark.parametrize("check", [Http(url="http://typo.invalid"), Tcp(host="typo.invalid", port=80)])
def test_a_host_that_is_unknown_is_an_error(grade, check, monkeypatch):
    def no_such_name(*arguments, **options):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    assert "is unknown here" in grade(check).error
