"""Scripted writers for `improve`, and what it stores."""

import json
from pathlib import Path

from skill_eval.testing import answer


def is_writer(request):
    return bool(request.schema) and "candidates" in request.schema["properties"]


def writer_requests(model):
    return [request for request in model.requests if is_writer(request)]


def descriptions(*texts):
    return answer(candidates=[{"description": text, "why": "It names the task."} for text in texts])


def edits(*candidates):
    """Each candidate is `{old: new}`."""
    listed = [[{"old": old, "new": new} for old, new in each.items()] for each in candidates]
    return answer(candidates=[{"edits": each, "why": "A rule was missing."} for each in listed])


def stored_improvement(out=".skill-eval"):
    return json.loads(Path(out, "improve.json").read_bytes())
