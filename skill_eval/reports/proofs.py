"""What `prove` prints."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_eval.english import pluralize
from skill_eval.models.proof import Proof, ProofVerdict

_HEADLINES: dict[ProofVerdict, str] = {
    "proven": "proven",
    "no solution": "able to fail, with no solution to show a pass",
    "judge": "resting on the judge",
    "trigger": "resting on the trigger",
    "unsound": "unsound",
    "error": "not proven, because of an error",
}


def format_proof(proof: Proof) -> str:
    details = ("  " + detail.replace("\n", "\n      ") for detail in _details(proof))
    return "\n".join([f"{proof.name}: {_HEADLINES[proof.verdict]}", *details])


def format_summary(proofs: Sequence[Proof]) -> str:
    verdicts = Counter(proof.verdict for proof in proofs)
    counts = "; ".join(f"{verdicts[name]} {words}" for name, words in _HEADLINES.items() if verdicts[name])
    return f"{pluralize(len(proofs), 'case')}: {counts}."


def _details(proof: Proof) -> Iterator[str]:
    for behaviour in proof.passed_by:
        yield f"{proof.source}: an agent that {behaviour} passes. Add a check that it would fail."
    for fault in proof.solution_faults:
        yield f"{proof.source}: the solution fails: {fault}"
    yield from proof.errors
    for behaviour in proof.left_to_judge:
        yield f"Only the judge can stop an agent that {behaviour}."
    for check in proof.never_failed:
        yield f"Nothing made this check fail: {check}"
    for check in proof.untried:
        yield f"Not run against the solution, which makes no tool calls: {check}"
