"""Lets the agent make one attempt on a bench, and records it."""

import math
import os
from collections.abc import Callable

from skill_eval.agents.base import Agent, Controls
from skill_eval.domain.transcript import Transcript, Usage
from skill_eval.domain.trial import Attempt
from skill_eval.errors import OverBudgetError
from skill_eval.llm import Claude
from skill_eval.running.conversation import Conversation
from skill_eval.running.workspace import Bench
from skill_eval.system.site import Site


def make_attempt(
    bench: Bench, agent: Agent, controls: Controls, claude: Claude | None, spend: Callable[[Usage], None]
) -> Attempt:
    """`spend` hears of the cost even when this raises `TrialError`."""
    spec, allowance_usd = bench.spec, controls.allowance_usd
    simulated: list[Usage] = []

    def spend_on_user(usage: Usage) -> None:
        simulated.append(usage)
        spent_usd = Usage.total([conversation.transcript.usage, *simulated]).cost_usd
        if allowance_usd is not None and (spent_usd or 0) >= allowance_usd:
            raise OverBudgetError

    conversation = Conversation(
        spec,
        lambda own: agent.start(spec, bench.site, own),
        controls,
        claude,
        spend_on_user,
        bench.blobs.mask_text,
    )
    bench.site.confirm()
    try:
        with bench.as_agent():
            conversation.run()
    finally:
        transcript = conversation.transcript
        for usage in (transcript.usage, *simulated):
            spend(usage)
    duration_s = max(controls.clock.elapsed_s, 0)
    if bench.site.enclosure:
        bench.site.enclosure.confirm(None)
    _read_disk_complaints(transcript, bench)
    own_limit_first = allowance_usd is None or (spec.max_budget_usd or math.inf) <= allowance_usd
    if transcript.ending == "max_budget" and not own_limit_first:
        raise OverBudgetError
    attempt = Attempt(
        transcript=_without_own_paths(transcript, bench.site),
        changes=bench.changes(),
        mock_calls=bench.mock_calls(),
        duration_s=round(duration_s, 3),
        user_usage=Usage.total(simulated) if simulated else None,
    )
    bench.site.confirm()
    return attempt


def _read_disk_complaints(transcript: Transcript, bench: Bench) -> None:
    case = repr(bench.spec)
    for call in transcript.tool_calls:
        if call.failed or call.name == "Bash":
            bench.site.disk.read_output(call.result, failed=call.failed, quotable=[case, repr(call.input)])


def _without_own_paths(transcript: Transcript, site: Site) -> Transcript:
    """The folders differ for every trial, and mean nothing to a reader or to a check."""
    places = {
        f"{site.workspace}{os.sep}": "",
        str(site.workspace): ".",
        str(site.home): "~",
        str(site.root): "$TRIAL",
    }

    def relative(text: str) -> str:
        for place, name in places.items():
            text = text.replace(place, name)
        return text

    return transcript.with_text(relative)
