"""A session in which skill-eval itself decides on grants, and applies limits between the model's replies."""

import logging
import re
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from skill_eval.agents.base import RunControl
from skill_eval.agents.prices import usage_at_list_price
from skill_eval.agents.recorder import Recorder
from skill_eval.agents.turns import TurnSession
from skill_eval.errors import BrokenCaseError, FatalError, RateLimitError, TransientError, TrialError
from skill_eval.models.listing import Entry
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import Ending, Listed, Message, Transcript, Usage
from skill_eval.models.trial_config import TURNS_TO_CHOOSE, TrialConfig
from skill_eval.system.process import Process
from skill_eval.system.text import decode
from skill_eval.system.trial_environment import TrialEnvironment

_logger = logging.getLogger(__name__)

_MOST_RETRIES = 2
_LONGEST_BACK_OFF_S = 20
_FRONTMATTER = re.compile(r"\A\s*---[ \t\r]*\n.*?^---[ \t\r]*$", re.DOTALL | re.MULTILINE)


class StepSession(TurnSession):
    """A step is one reply of the model, with the tool calls that it makes."""

    free_tools: Collection[str]
    """The program's own tools that need no grant. One that a later version adds is refused."""
    listing_advice: str
    """What to do about a skill that the program leaves out of its list."""

    def __init__(
        self,
        skills: Path,
        readable: Sequence[Path],
        config: TrialConfig,
        trial_env: TrialEnvironment,
        control: RunControl,
    ) -> None:
        super().__init__(config, trial_env, control)
        self._skills = skills
        self._recorder = Recorder(config, trial_env.workspace, readable, self.free_tools)
        self._model = config.model
        self._usages: list[Usage] = []
        self._steps = 0
        self._steps_before_turn = 0
        self._retries = 0
        self.descriptions: Mapping[str, str] | None = None
        """What the model was sent of each skill's description, by the name that it was sent."""

    @abstractmethod
    def _launch(self, prompt: str) -> Process:
        """Start the program for one turn, resuming the conversation if there is one."""

    def _catch_up(self) -> None:
        """Wait for what the program has yet to report of the replies so far."""

    @property
    def transcript(self) -> Transcript:
        listed: dict[str, Listed] = {}
        if self.descriptions is not None and not self._config.forced:
            for entry in list_entries(self._config.skills, self.descriptions):
                if entry.cause != "user-only":
                    listed[entry.skill] = entry.listed
        return Transcript(
            events=self._recorder.events,
            ending=self._ending or "completed",
            skills_loaded=self._recorder.skills_loaded,
            listed=listed,
            model=self._model,
            turns=self._steps or None,
            usage=Usage.total(self._usages),
        )

    def send(self, text: str) -> None:
        prompt = text
        if self._config.forced and self._config.skill and not self._recorder.events:
            prompt = f"{self._skill_text(self._config.skill)}\n\n{text}"
        self._recorder.add(Message(role="user", text=text))
        self._steps_before_turn = self._steps
        self._stop_clock()
        process = self._launch(prompt)
        try:
            self._follow(process)
        finally:
            try:
                self._catch_up()
            finally:
                process.stop(at_once=True)
        if self._config.skills and self.descriptions is None:
            raise TrialError(
                f"{self.title} did not show which skills it offered its model. Use the tested version of it."
            )
        if self._ending == "completed" and self._has_spent(self._config.max_budget_usd):
            self._ending = "max_budget"

    def _early_ending(self) -> Ending | None:
        return "skill_loaded" if self._trigger_is_known(self._recorder.skills_loaded) else None

    def _end_step(self, *, goes_on: bool, by_subagent: bool) -> None:
        """`goes_on` if the reply called a tool, so that another request would follow."""
        if not by_subagent:
            self._steps += 1
        if not goes_on:
            return
        steps = self._steps - self._steps_before_turn
        if self._trigger_is_known(self._recorder.skills_loaded):
            self._ending = "skill_loaded"
        elif self._config.triggers_only and steps >= TURNS_TO_CHOOSE:
            self._ending = "no_skill_loaded"
        elif self._config.max_turns and steps >= self._config.max_turns:
            self._ending = "max_turns"
        elif self._has_spent(self._config.max_budget_usd) or self._has_spent(self._control.allowance_usd):
            self._ending = "max_budget"

    def _has_spent(self, limit_usd: float | None) -> bool:
        return limit_usd is not None and (Usage.total(self._usages).cost_usd or 0) > limit_usd

    def _add_usage(self, model: str, *, fresh: int, output: int, read: int, written: int) -> None:
        counts = {
            "input_tokens": fresh,
            "output_tokens": output,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }
        self._usages.append(usage_at_list_price(model, counts))

    def _request_failed(self, fault: TrialError) -> None:
        """The program may retry a few times, which is cheaper than a new trial, with the clock stopped."""
        if isinstance(fault, FatalError):
            raise fault
        if not isinstance(fault, TransientError):
            return  # The program either finds a way round it, as by compacting, or ends with an error.
        wait_s = 0.0
        if isinstance(fault, RateLimitError):
            wait_s = fault.wait_s or 1
            self._control.throttled(wait_s)
        self._retries += 1
        if self._retries > _MOST_RETRIES or wait_s > _LONGEST_BACK_OFF_S:
            raise fault
        _logger.debug("%s retries a request: %s", self.title, fault)
        self._stop_clock(_LONGEST_BACK_OFF_S, fault)

    def _empty_reply(self) -> TrialError:
        return TransientError(f"The API sent {self.title} an empty reply. Run again, or check its address.")

    def _check_listing(self, descriptions: Mapping[str, str]) -> None:
        """A skill that never reached the model must not look like one that the model did not choose."""
        self.descriptions = descriptions
        for entry in list_entries(self._config.required_skills, descriptions):
            if entry.listed == "absent" and entry.cause != "user-only":
                raise TrialError(
                    f'The skill "{entry.skill}" was installed, but is missing from {self.title}\'s own list. '
                    f"{self.listing_advice}"
                )
        if self._config.withheld_skill in descriptions:
            raise BrokenCaseError(
                f'{self.title} found a skill "{self._config.withheld_skill}" in a variant that must be '
                "without it. Remove that copy from the case's files."
            )

    def _skill_text(self, skill: Skill) -> str:
        """Forced activation, in the form in which Copilot gives its model a skill."""
        folder = self._skills / skill.name
        body = _FRONTMATTER.sub("", decode((folder / "SKILL.md").read_bytes())).strip()
        return (
            f'<skill-context name="{skill.alias or skill.name}">\n'
            f"Base directory for this skill: {folder}\n\n{body}\n</skill-context>"
        )


def list_entries(skills: Sequence[Skill], descriptions: Mapping[str, str]) -> tuple[Entry, ...]:
    """Neither program cuts a description: it sends all of it, or none."""
    entries = []
    for skill in skills:
        sent = descriptions.get(skill.alias or skill.name)
        length = len(skill.description)
        if sent:
            entries.append(Entry(skill.name, "whole", None, len(sent), len(sent), len(sent)))
        elif sent is not None:
            entries.append(Entry(skill.name, "name-only", "budget", length, 0, length))
        elif not skill.model_invocable:
            entries.append(Entry(skill.name, "absent", "user-only"))
        else:
            entries.append(Entry(skill.name, "absent", "unknown" if length else "no-description"))
    return tuple(entries)
