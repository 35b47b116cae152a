"""What the agent tells its model about each skill, as `triggers --dry-run` shows it."""

from collections.abc import Iterator, Sequence

from skill_eval.analysis.listing import plan_shortening
from skill_eval.english import join_names, pluralize
from skill_eval.models.listing import Cause, Entry, Listing, ListingObservation
from skill_eval.reports.plan import align
from skill_eval.reports.text import one_line

_MOST_ROWS = 15
_MOST_NAMES = 8
_SHORTEST_DESCRIPTION = 60
"""One shorter than this can hardly say both what a skill does and when to use it."""
_ON_PURPOSE: tuple[Cause, ...] = ("user-only", "paths")
_CAUSES: dict[Cause, str] = {
    "budget": "over the budget",
    "length": "too long for one description",
    "user-only": "only a user may load it",
    "paths": 'listed once a file fits its "paths"',
    "no-description": "it has no description: add one",
    "unknown": "check its frontmatter, and that no setting turns it off",
}


def render(observations: Sequence[ListingObservation], *, verbose: bool = False) -> str:
    blocks = []
    for observation in observations:
        first, *rest = _describe(observation, verbose)
        if len(observations) > 1:
            first = [f"For {one_line(join_names(observation.suites, 3))}:", *first]
        blocks += [first, *rest]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _describe(observation: ListingObservation, verbose: bool) -> list[list[str]]:
    agent, listing = observation.agent, observation.listing
    if observation.error:
        return [
            [
                f"What {agent} lists was not observed, which says nothing of the skills. {one_line(observation.error)}"
            ]
        ]
    if listing is None:
        return [
            [
                f"What the {agent} agent lists cannot be observed. That needs claude-code, codex, copilot or opencode."
            ]
        ]
    return [
        [_headline(agent, listing), *_advise(listing, verbose)],
        [*_rows(listing, verbose), *_name_whole(listing, verbose), *map(one_line, listing.notes)],
    ]


def _headline(agent: str, listing: Listing) -> str:
    total = len(listing.entries)
    short = sum(entry.listed != "whole" for entry in listing.entries)
    sender = f"{agent} sends {one_line(listing.model) or 'its model'}"
    if total == 1:
        sent = {"whole": "the whole", "cut": "only part of the"}.get(listing.entries[0].listed, "no")
        answer = f"{sender} {sent} description of {one_line(listing.entries[0].skill)}."
    elif short:
        answer = f"{sender} the whole description of {total - short:,} of {total:,} skills."
    else:
        answer = f"{sender} the whole description of all {total:,} skills."
    if not listing.over:
        return answer
    over = pluralize(listing.over, "character")
    if listing.budget:
        return f"{answer} The listing is {over} over its budget of about {round(listing.budget, -2):,}."
    return f"{answer} The listing is over its budget, which leaves out {over}."


def _advise(listing: Listing, verbose: bool) -> Iterator[str]:
    if not listing.over:
        if too_long := [entry for entry in listing.entries if entry.cause == "length"]:
            names = one_line(join_names((entry.skill for entry in too_long), _MOST_NAMES))
            yield f"- Shorten {names} to {too_long[0].sent:,} characters, the most that is sent of one description."
        return
    shortening = plan_shortening(listing)
    if shortening.limit >= _SHORTEST_DESCRIPTION:
        cuts = [f"{one_line(skill)} by {cut:,}" for skill, cut in shortening.by_skill.items()]
        yield (
            f"- To fit, shorten {pluralize(len(cuts), 'description')} to {shortening.limit:,} characters: "
            f"{join_names(cuts, len(cuts) if verbose else _MOST_NAMES)}."
        )
        yield "- Or install fewer skills together, or let only users load some of them."
    else:
        room = f"only {pluralize(shortening.limit, 'character')} each" if shortening.limit else "no room"
        yield (
            f"- Shortening is not enough, since the descriptions have {room}. "
            "Install fewer skills together, or let only users load some of them."
        )
    yield (
        f"- {listing.budget_option} raises the budget, but that only hides the problem: "
        "your users get this listing unless each of them sets it too."
    )


def _rows(listing: Listing, verbose: bool) -> Iterator[str]:
    short = [entry for entry in listing.entries if entry.listed != "whole"]
    if not short:
        return
    short.sort(key=lambda entry: (entry.cause in _ON_PURPOSE, entry.cause == "budget", -entry.length))
    shown = short if verbose or len(short) <= _MOST_ROWS + 1 else short[:_MOST_ROWS]
    yield from align([["Skill", "Listed", "Characters sent", "Why"], *map(_row, shown)], right={2})
    others: dict[str, list[str]] = {}
    for entry in short[len(shown) :]:
        others.setdefault(f"{_state(entry)} ({_why(entry)})", []).append(one_line(entry.skill))
    for state, names in others.items():
        yield f"Also {state}: {join_names(names, len(names))}."


def _row(entry: Entry) -> list[str]:
    sent = f"{entry.sent:,} of {entry.length:,}" if entry.length else ""
    return [one_line(entry.skill), _state(entry), sent, _why(entry)]


def _state(entry: Entry) -> str:
    return entry.listed.replace("-", " ")


def _why(entry: Entry) -> str:
    return _CAUSES[entry.cause or "unknown"]


def _name_whole(listing: Listing, verbose: bool) -> Iterator[str]:
    names = [one_line(entry.skill) for entry in listing.entries if entry.listed == "whole"]
    if names and len(listing.entries) > 1:
        yield f"Whole: {join_names(names, len(names) if verbose else _MOST_NAMES)}."
