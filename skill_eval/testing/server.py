"""The HTTP server that plays a script."""

import contextlib
import json
import threading
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import urlsplit

from skill_eval.testing import chat_completions, messages, responses
from skill_eval.testing.script import Fail, Request, Script

KEY = "sk-ant-scripted-made-up-key"
OPENAI_KEY = "sk-scripted-made-up-openai-key"

_WIRE_FORMATS = {
    "/v1/messages": messages,
    "/v1/responses": responses,
    "/v1/chat/completions": chat_completions,
}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class ScriptedModel(ThreadingHTTPServer):
    """Serves `script` on loopback inside a `with` block. Each request has a thread, so a script may sleep."""

    request_queue_size = 128

    def __init__(self, script: Script) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    @property
    def environ(self) -> dict[str, str]:
        """The variables that point agents and the judge here."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": OPENAI_KEY,
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def handle(self) -> None:
        # An agent that is stopped hangs up in mid-request.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        size = int(self.headers.get("content-length", 0))
        body = self.rfile.read(size)
        wire = _WIRE_FORMATS.get(urlsplit(self.path).path)
        if wire is None or len(body) < size:
            return self._fail(Fail(404, f"{self.path} is not scripted"))
        request = wire.read(json.loads(body), {name.lower(): value for name, value in self.headers.items()})
        self.server.requests.append(request)
        reply = self.server.script(request)
        if isinstance(reply, Fail):
            return self._fail(reply)
        payload = wire.write(request, reply)
        if isinstance(payload, dict):
            return self._send(200, "application/json", json.dumps(payload))
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in payload)
        return self._send(200, "text/event-stream", "".join(events))

    def _fail(self, failure: Fail) -> None:
        error = {"type": _ERROR_TYPES.get(failure.status, "api_error"), "message": failure.message}
        headers = {} if failure.retry_after is None else {"retry-after": f"{failure.retry_after:g}"}
        self._send(failure.status, "application/json", json.dumps({"type": "error", "error": error}), headers)

    def _send(self, status: int, kind: str, text: str, headers: Mapping[str, str] | None = None) -> None:
        body = text.encode("utf-8")
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
