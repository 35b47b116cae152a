"""One comment on the pull request, updated in place."""

import functools
from collections.abc import Callable

from skill_eval.github.api import Api, ApiError

Render = Callable[[int], str]
"""Gives Markdown of at most this many bytes."""

_MOST_BYTES = 60_000
"""GitHub takes 65,536 characters, and does not say how it counts those outside ASCII."""
_FEWEST_BYTES = 300
_LONGEST_NAME = 200


def marker(name: str) -> str:
    escaped = name[:_LONGEST_NAME].replace(">", "&gt;")  # So that the name cannot close the HTML comment.
    return f"<!-- skill-eval: {escaped} -->"


class Comment:
    def __init__(self, api: Api, pull_number: int, name: str) -> None:
        self._api = api
        self._comments_path = f"/issues/{pull_number}/comments"
        self._marker = marker(name)

    def publish(self, render: Render, *, only_update: bool = False) -> None:
        try:
            self._upsert(render, only_update)
        except ApiError as error:
            # It was deleted meanwhile, or GitHub broke, perhaps after making it. Either way, look again.
            if not (error.status == 404 or error.is_outage):
                raise
            self._upsert(render, only_update)

    def _upsert(self, render: Render, only_update: bool) -> None:
        if existing := self._find():
            self._write("PATCH", f"/issues/comments/{existing}", render)
        elif not only_update:
            self._write("POST", self._comments_path, render)

    def _find(self) -> int | None:
        """Anyone can write the marker, and the token may be able to edit anyone's comment."""
        login = functools.cache(self._api.login)
        for comment in self._api.entries(self._comments_path):
            marked = (comment.get("body") or "").startswith(self._marker)
            if marked and (comment.get("user") or {}).get("login") == login():
                return int(comment["id"])
        return None

    def _write(self, method: str, path: str, render: Render) -> None:
        limit = _MOST_BYTES
        while True:
            body = f"{self._marker}\n{render(limit - len(self._marker.encode()) - 1)}"
            try:
                return self._api.write(method, path, {"body": body})
            except ApiError as error:
                # GitHub answers 422 to a body that is too long, so a shorter one is tried.
                limit = min(limit, len(body.encode())) // 2
                if error.status != 422 or limit < _FEWEST_BYTES:
                    raise


def explain(error: ApiError) -> str:
    """Why there is no comment, and the fix."""
    fix = ""
    if error.lacks_permission:
        fix = "The token needs the permission pull-requests: write, which a pull request from a fork never gets. "
    return f"The comment was not posted. {error}. {fix}The job summary has the same content."
