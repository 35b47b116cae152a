"""The requests that a trial is taken to make while its suite has no stored trial to go by."""

from collections.abc import Sequence

from skill_eval.loading import skill_file
from skill_eval.models.assertion import Criterion
from skill_eval.models.skill import Skill
from skill_eval.models.trial_config import TURNS_TO_CHOOSE
from skill_eval.runner.conversation import needs_model
from skill_eval.runner.planned_trial import PlannedTrial

Tokens = dict[str, int]
"""Of one request, by the names that the Messages API gives them."""

_BYTES_A_TOKEN = 4
_STEPS = 8
_STEPS_A_FURTHER_TURN = 2
_SIMULATED_TURNS = 3
# Each step of an agent reads the whole conversation again, mostly from the prompt cache.
_READ_A_STEP = 22_000
_WRITTEN_A_STEP = 3_000
_OUTPUT_A_STEP = 500
_RECORD_TOKENS = 4_000
_TOKENS_A_VERDICT = 200


def agent_requests(planned: PlannedTrial) -> list[Tokens]:
    """The prompts and the skill's text are written to the cache in the first step, and read in each later one."""
    config = planned.config
    own = count_tokens(config.prompt + (config.system_prompt or ""))
    own += sum(count_tokens(skill.description) for skill in config.skills)
    if config.skill and loads_skill(planned):
        own += _skill_tokens(config.skill)
    requests = []
    for step in range(_count_steps(planned)):
        request = {
            "cache_read_input_tokens": _READ_A_STEP + (own if step else 0),
            "cache_creation_input_tokens": _WRITTEN_A_STEP + (0 if step else own),
            "output_tokens": _OUTPUT_A_STEP,
        }
        requests.append(request)
    return requests


def judge_request(criteria: Sequence[Criterion]) -> Tokens:
    wording = sum(count_tokens(criterion.wording) for criterion in criteria)
    return {"input_tokens": _RECORD_TOKENS + wording, "output_tokens": _TOKENS_A_VERDICT * len(criteria)}


def simulated_user_requests(planned: PlannedTrial) -> list[Tokens]:
    return [{"input_tokens": 2_000, "output_tokens": 100}] * _count_simulated_turns(planned)


def cross_trial_request(trials: int) -> Tokens:
    """One question about the outputs of so many trials."""
    return {"input_tokens": _RECORD_TOKENS + 1_000 * trials, "output_tokens": _OUTPUT_A_STEP}


def loads_skill(planned: PlannedTrial) -> bool:
    """Whether the model goes on to work with it. Under `triggers-only` the trial ends at the choice."""
    config = planned.config
    return config.skill is not None and not planned.case.is_negative and not config.triggers_only


def _count_steps(planned: PlannedTrial) -> int:
    if planned.only_trigger_matters and planned.expected_trigger:
        return 1  # It is stopped once the skill loads.
    if planned.config.triggers_only:
        return TURNS_TO_CHOOSE
    steps = _STEPS
    if user := planned.config.user:
        further_turns = min(len(user.replies) + _count_simulated_turns(planned), user.max_turns - 1)
        steps += _STEPS_A_FURTHER_TURN * further_turns
    return min(steps, planned.config.max_turns or steps)


def _count_simulated_turns(planned: PlannedTrial) -> int:
    user = planned.config.user
    return min(_SIMULATED_TURNS, user.max_turns) if user and needs_model(planned.config) else 0


def _skill_tokens(skill: Skill) -> int:
    if skill.text is not None:
        return count_tokens(skill.text)
    file = skill_file(skill.path) if skill.path else None
    return file.stat().st_size // _BYTES_A_TOKEN if file else 0


def count_tokens(text: str) -> int:
    return len(text.encode("utf-8", "replace")) // _BYTES_A_TOKEN
