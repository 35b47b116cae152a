"""The few calls to GitHub's API that the action makes, with its rules for paging and rate limits."""

import contextlib
import itertools
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

import requests

from skill_eval.github.event import Event

_TRIES = 4
_TIMEOUT_S = 30
_LONGEST_WAIT_S = 120
_SECONDARY_LIMIT_WAIT_S = 60
_JOB_IDENTITY = "github-actions[bot]"
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "X-GitHub-Api-Version": "2022-11-28",
    "User-Agent": "skill-eval",
}

_logger = logging.getLogger(__name__)


class ApiError(Exception):
    def __init__(self, message: str, status: int | None = None, *, rate_limited: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.rate_limited = rate_limited

    @property
    def lacks_permission(self) -> bool:
        """For a private repository GitHub says so with 404."""
        return self.status in (403, 404) and not self.rate_limited

    @property
    def is_outage(self) -> bool:
        return self.status is None or self.status >= 500


class Api:
    """Paths are under the repository's address. Every failure is an `ApiError`."""

    def __init__(self, event: Event, token: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self._event = event
        self._token = token
        self._sleep = sleep
        self._repository_url = f"{event.api_url}/repos/{event.repository}"

    def write(self, method: str, path: str, body: object) -> None:
        self._request(method, self._repository_url + path, body)

    def entries(self, path: str) -> Iterator[dict[str, Any]]:
        """A list, through all its pages."""
        url: str | None = f"{self._repository_url}{path}?per_page=100"
        seen = set()
        while url and url not in seen:
            seen.add(url)
            response = self._request("GET", url)
            yield from _json(response, list)
            url = response.links.get("next", {}).get("url")

    def login(self) -> str:
        """Whose token this is. `/user` refuses an app's token, and the job's own token is one."""
        try:
            return str(_json(self._request("GET", f"{self._event.api_url}/user"), dict).get("login"))
        except ApiError as error:
            if error.is_outage or error.rate_limited:
                raise
        if self._event.graphql_url:
            with contextlib.suppress(ApiError, KeyError, TypeError):
                reply = self._request("POST", self._event.graphql_url, {"query": "{viewer{login}}"})
                return str(_json(reply, dict)["data"]["viewer"]["login"])
        return _JOB_IDENTITY

    def _request(self, method: str, url: str, body: object = None) -> requests.Response:
        if urlsplit(url)[:2] != urlsplit(self._event.api_url)[:2]:
            raise ApiError(f"{url} is not at GITHUB_API_URL, so the token was not sent there")
        for tries in itertools.count(1):
            try:
                response = self._send(method, url, body)
            except requests.RequestException as failure:
                # Not its text, which can quote the token's header.
                error, wait_s = ApiError(f"GitHub could not be reached ({type(failure).__name__})"), None
            else:
                if response.ok:
                    break
                wait_s = _rate_limit_wait(response, tries)
                error = ApiError(
                    _describe_failure(response), response.status_code, rate_limited=wait_s is not None
                )
            # A POST that broke may have taken effect all the same, so only its caller can repeat it.
            if wait_s is None and error.is_outage and method != "POST":
                wait_s = tries
            if wait_s is None or wait_s > _LONGEST_WAIT_S or tries == _TRIES:
                raise error
            _logger.debug("%s. Trying again in %g s", error, wait_s)
            self._sleep(wait_s)
        return response

    def _send(self, method: str, url: str, body: object) -> requests.Response:
        response = requests.request(
            method, url, json=body, headers=_HEADERS, auth=self._sign, timeout=_TIMEOUT_S
        )
        _logger.debug("%s %s: %d", method, url, response.status_code)
        return response

    def _sign(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        """Passed as `auth`, since requests would replace a plain header with the runner's `.netrc`."""
        request.prepare_headers({**request.headers, "Authorization": f"Bearer {self._token}"})
        return request


def _rate_limit_wait(response: requests.Response, tries: int) -> float | None:
    """Seconds to wait, or None if this is no rate limit. A 403 can be one, or a missing permission."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    with contextlib.suppress(KeyError, ValueError):
        return max(float(headers["retry-after"]), 0)
    with contextlib.suppress(KeyError, ValueError):
        if headers["x-ratelimit-remaining"] == "0":
            return max(float(headers["x-ratelimit-reset"]) - time.time(), 0) + 1
    limited = response.status_code == 429 or "rate limit" in response.text.lower()
    return _SECONDARY_LIMIT_WAIT_S * 2.0 ** (tries - 1) if limited else None


def _describe_failure(response: requests.Response) -> str:
    try:
        message = _json(response, dict).get("message") or response.reason
    except ApiError:
        message = response.reason
    text = f"GitHub answered {response.status_code}: {message}"
    if accepted := response.headers.get("x-accepted-github-permissions"):
        text += f"; it accepts {accepted}"
    return text


def _json(response: requests.Response, shape: type) -> Any:
    with contextlib.suppress(ValueError):
        if isinstance(content := response.json(), shape):
            return content
    raise ApiError(f"{response.url} did not answer as GitHub's API does", response.status_code)
