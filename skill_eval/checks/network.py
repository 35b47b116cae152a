"""Checks on a service that the agent started."""

import socket
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urljoin, urlsplit

from pydantic import AfterValidator, Field, WithJsonSchema

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.errors import BrokenCaseError, CancelledError, TrialError
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Between, Duration, Text, Url, Words
from skill_eval.system.clock import Clock
from skill_eval.system.text import shorten

if TYPE_CHECKING:
    from requests import Response

_PAUSE_S = 0.1
_MAX_BODY_BYTES = 8 * 1024 * 1024
_MAX_REDIRECTS = 5
_SHOWN_CHARACTERS = 400
_STARTING_UP_STATUSES = (502, 503)


class Probe(Check):
    """Reaches a service that the agent started, which a sandbox would cut off."""

    needs_workspace = True
    changes_workspace = True  # The service may write there when it is asked.

    timeout: Duration = Field(5, description="Keep trying for this long, and then fail.")


class Tcp(Probe):
    """The check passes if a port accepts a connection.

    Example: tcp: 5432
    """

    host: Words = Field("127.0.0.1", description="Connect to this host.")
    port: Annotated[int, Between(1, 65535), WithJsonSchema({"type": ["integer", "string"]})] = Field(
        description="Connect to this port, which you can also write as `HOST:PORT`."
    )

    @classmethod
    def long_form(cls, node: Node) -> Node:
        address = node.get("port")
        if not (address and address.is_scalar and ":" in address.text):
            return node
        host, _, port = address.words.rpartition(":")
        fields = {key: value for key, value in node.mapping.items() if value is not address}
        if host and not node.get("host"):
            fields["host"] = address.with_text(host.strip("[]"))
        return node.with_fields(**fields, port=address.with_text(port))

    def describe(self) -> str:
        return f"{self.host}:{self.port} accepts a connection"

    def evaluate(self, context: CheckContext) -> CheckResult:
        address = f"{self.host}:{self.port}"

        def connect(clock: Clock) -> CheckResult:
            socket.create_connection((self.host, self.port), _time_left(self, clock)).close()
            return CheckResult(True, f"{address} accepted a connection")

        return _retry_until_timeout(connect, address, self, context)


class Http(Probe):
    """The check passes if an address answers an HTTP request.

    Example: http: {url: 'http://127.0.0.1:8000/health', status: 200}
    """

    url: Url = Field(description="Send the request to this address.")
    method: Annotated[Words, AfterValidator(lambda method: method.upper())] = Field(
        "GET", description="Use this HTTP method."
    )
    status: Annotated[int, Between(100, 599)] | None = Field(
        None, description="Expect this status code. By default, any status passes."
    )
    body_contains: Text | None = Field(None, description="Also require this text in the body of the answer.")

    def describe(self) -> str:
        claim = f"{self.method} {self.url} answers"
        if self.status:
            claim += f" {self.status}"
        if self.body_contains:
            claim += f' with "{self.body_contains}"'
        return claim

    def evaluate(self, context: CheckContext) -> CheckResult:
        def ask(clock: Clock) -> CheckResult:
            with _send_with_redirects(self, clock) as response:
                if response.status_code in _STARTING_UP_STATUSES and self.status not in (
                    None,
                    response.status_code,
                ):
                    raise ConnectionError(f"it answered {response.status_code}, expected {self.status}")
                return _check_response(response, self, clock, context)

        return _retry_until_timeout(ask, self.url, self, context)


def _retry_until_timeout(
    probe: Callable[[Clock], CheckResult], address: str, check: Probe, context: CheckContext
) -> CheckResult:
    """A service that was started in the background may need a moment."""
    clock = Clock(check.timeout)
    while True:
        try:
            return probe(clock)
        except OSError as error:
            cause = _root_cause(error)
            if isinstance(cause, socket.gaierror):
                raise BrokenCaseError(f"the host of {address} is unknown here. Check its name") from error
            if context.live_trial_env.cancelled.wait(_PAUSE_S):
                raise CancelledError from error
            if clock.expired:
                why = getattr(cause, "strerror", None) or cause
                return CheckResult(
                    False, f"{address} was not up within {check.timeout:g} s: {why}", timed_out=True
                )


def _send_with_redirects(check: Http, clock: Clock) -> "Response":
    """Follows redirects within the service, unless one is what the check expects."""
    url = check.url
    for _ in range(_MAX_REDIRECTS):
        response = _send(check, url, clock)
        target = urljoin(url, response.headers.get("location", ""))
        is_same_origin_redirect = response.is_redirect and urlsplit(target)[:2] == urlsplit(url)[:2]
        if not is_same_origin_redirect or response.status_code == check.status:
            return response
        response.close()
        url = target
    return _send(check, url, clock)


def _send(check: Http, url: str, clock: Clock) -> "Response":
    from requests import Request
    from requests.adapters import HTTPAdapter

    try:
        request = Request(check.method, url, headers={"Accept": "*/*"}).prepare()
        # A bare adapter knows nothing of the host's proxies or .netrc, and follows no redirect by itself.
        return HTTPAdapter().send(request, stream=True, timeout=_time_left(check, clock))
    except ValueError as error:
        raise BrokenCaseError(f'"{url}" is not an address. Write it as http://127.0.0.1:8000/') from error


def _check_response(response: "Response", check: Http, clock: Clock, context: CheckContext) -> CheckResult:
    answered = f"{check.method} {check.url} answered {response.status_code}"
    if check.status not in (None, response.status_code):
        quote = shorten(_read_body(response, clock), _SHOWN_CHARACTERS, context.redactor)
        return CheckResult(False, f"{answered}, expected {check.status}", quote)
    if check.body_contains is None:
        return CheckResult(True, answered)
    body = _read_body(response, clock, until=check.body_contains)
    quote = shorten(body, _SHOWN_CHARACTERS, context.redactor)
    if check.body_contains in body:
        return CheckResult(True, f'{answered} with "{check.body_contains}"', quote)
    return CheckResult(False, f'{answered} without "{check.body_contains}"', quote, timed_out=clock.expired)


def _read_body(response: "Response", clock: Clock, until: str | None = None) -> str:
    """As much as arrives in time, since a stream may never end."""
    from urllib3.exceptions import HTTPError, ReadTimeoutError

    body = bytearray()
    try:
        while chunk := response.raw.read1(64 * 1024, decode_content=True):
            body += chunk
            if clock.expired or until is None or until.encode() in body:
                break
            if len(body) > _MAX_BODY_BYTES:
                raise TrialError(
                    f'the first {_MAX_BODY_BYTES >> 20} MB of the body lack "{until}", and no more is read. '
                    "Check it with a command"
                )
    except ReadTimeoutError as error:
        if (
            until and not clock.expired
        ):  # The socket's timeout counts time in which the machine slept, so retry.
            raise TimeoutError("its answer did not end in time") from error
    except HTTPError:
        pass
    return body.decode("utf-8", "replace")


def _time_left(check: Probe, clock: Clock) -> float:
    return max(check.timeout - clock.elapsed_s, _PAUSE_S)


def _root_cause(error: BaseException) -> BaseException:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return error
