"""Decides whether a trial gets a shell, and whether its commands run in the agent's sandbox."""

from skill_eval.agents import tool_rules
from skill_eval.agents.base import Agent, Capability
from skill_eval.errors import InputError
from skill_eval.models.trial_config import TrialConfig
from skill_eval.settings import Settings

_RUN_UNCONFINED = "To run its commands unconfined, give --allowed-tools Bash."


class NoShellError(InputError):
    """The case expects a shell, and nothing would confine it."""


class ShellAccess:
    def __init__(self, *, assume_sandbox: bool) -> None:
        """`assume_sandbox` plans for a sandbox that has yet to be set up."""
        self._assume_sandbox = assume_sandbox
        self._sandbox_errors: dict[Agent, str | None] = {}

    def decide(
        self, suite: str, settings: Settings, config: TrialConfig, agent: Agent
    ) -> tuple[TrialConfig, str | None]:
        """The config with `allowed_tools` and `sandboxed` settled, and a note for the user if there is one.

        Raises `InputError` if a sandbox is required and there is none.
        """
        grants = config.allowed_tools
        wanted = settings.sandbox == "on" or tool_rules.grants_any_command(grants) or config.wants_shell
        if not wanted or Capability.ENFORCE_GRANTS not in agent.capabilities:
            return config, None
        # A container confines commands by itself.
        error = None if config.container else self._sandbox_error(agent, settings)
        if not error:
            if config.wants_shell and "Bash" not in grants:
                grants += ("Bash",)
            return config.model_copy(
                update={"allowed_tools": grants, "sandboxed": not config.container}
            ), None

        if settings.sandbox == "on" and Capability.SANDBOX in agent.capabilities:
            raise InputError(
                f"--sandbox on: the sandbox cannot start: {error}. Fix that, or use --sandbox off."
            )
        if config.wants_shell == "auto":
            note = f"The agent gets no shell, since there is no sandbox for it: {error}. {_RUN_UNCONFINED}"
            return config.model_copy(update={"no_shell_reason": error}), note
        if config.wants_shell:
            # With no sandbox, the case gets only the commands that the settings grant.
            by_user = [rule for rule in settings.allowed_tools if tool_rules.split_rule(rule)[0] == "Bash"]
            if not by_user:
                raise NoShellError(
                    f"{suite}: this suite expects a shell, and there is no sandbox for it: {error}. {_RUN_UNCONFINED}"
                )
            config = config.model_copy(update={"allowed_tools": tuple(dict.fromkeys([*grants, *by_user]))})
        if settings.sandbox == "auto":
            return config, f"Commands run with no sandbox: {error}."
        return config, None

    def _sandbox_error(self, agent: Agent, settings: Settings) -> str | None:
        if settings.sandbox == "off":
            return "it is turned off"
        if Capability.SANDBOX not in agent.capabilities:
            return "the agent has none"
        if self._assume_sandbox:
            return None
        if agent not in self._sandbox_errors:  # Finding out starts a program.
            self._sandbox_errors[agent] = agent.sandbox_error()
        return self._sandbox_errors[agent]
