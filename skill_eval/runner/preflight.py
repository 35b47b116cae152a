"""Adapts each case to its agent and this machine, refuses what cannot run, and lists the trials."""

import collections
import functools
import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.agents import AGENTS, create_agent, describe_unknown_agent, tool_rules
from skill_eval.agents.base import Agent, Capability
from skill_eval.checks.network import Probe
from skill_eval.errors import InputError, TrialError
from skill_eval.judge import client
from skill_eval.models.assertion import Assertion
from skill_eval.models.base import Problem
from skill_eval.models.case import Case, Variant
from skill_eval.models.script import Script
from skill_eval.models.suite import WITHOUT_SKILL, Suite
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.key_variables import general_variables, granted_variables
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.resolve import assertions_of, resolve_config
from skill_eval.runner.script_inputs import ScriptInputs
from skill_eval.runner.shell_access import NoShellError, ShellAccess
from skill_eval.settings import Settings
from skill_eval.system import environment
from skill_eval.system.redaction import is_secret_name
from skill_eval.system.text import decode
from skill_eval.version import __version__
from skill_eval.workspace import variables
from skill_eval.workspace.copy import InputCopies, private_paths

_logger = logging.getLogger(__name__)

_PROBE_IN_SANDBOX = (
    "a probe cannot reach a service that was started in the sandbox. "
    "Grant scoped commands in place of Bash, or use --sandbox off with Bash granted."
)
_PROBE_IN_CONTAINER = (
    "a probe cannot reach a service in a container. Use a command check, or --container off."
)


@dataclass(frozen=True)
class _KeyContext:
    """What the keys of all of a suite's trials are computed with."""

    judge_id: Callable[[str], str]
    inputs: InputCopies
    keys: CacheKeys
    scripts: ScriptInputs


class Planner:
    def __init__(self, environ: Mapping[str, str], scratch: Path, *, assume_sandbox: bool = False) -> None:
        self._shell_access = ShellAccess(assume_sandbox=assume_sandbox)
        self._environ = environ
        self._scratch = scratch
        self._variables = general_variables(environ)
        self._agents: dict[tuple[str, Path | None], Agent] = {}
        self._identities: dict[Agent, str] = {}
        self._engines: set[str] = set()
        self._duplicates: collections.Counter[str] = collections.Counter()
        self.problems: dict[Problem | str, None] = {}
        self.notes: dict[str, dict[str, None]] = collections.defaultdict(dict)
        """By suite. Like `problems`, an ordered set."""

    def agent(self, name: str, settings: Settings) -> Agent:
        path = settings.agent_path if name == settings.agent else None
        if (name, path) not in self._agents:
            self._agents[name, path] = create_agent(name, self._environ, path)
        return self._agents[name, path]

    def identify(self, planned: PlannedTrial) -> str:
        """The identity of the trial's agent."""
        return self._identities[self.agent(planned.config.agent, planned.suite.settings)]

    def shows_trigger(self, name: str, suite: Suite) -> bool:
        """True for an unknown agent, which `trials` refuses with a better message."""
        return name not in AGENTS or Capability.SHOW_TRIGGER in self.agent(name, suite.settings).capabilities

    def trials(self, suite: Suite, most_trials: int) -> Iterator[PlannedTrial]:
        """A case whose number of trials is still open gets `most_trials`."""
        inputs = InputCopies(private_paths(suite), Path(tempfile.mkdtemp(dir=self._scratch)))
        judge_id = functools.cache(lambda name: client.judge_identity(name, self._environ, suite.settings))
        context = _KeyContext(judge_id, inputs, CacheKeys(inputs.private, inputs), ScriptInputs(suite))
        for case in suite.cases:
            for declared in suite.variants:
                if declared.name in case.policy.left_out:
                    continue
                variant = case.under(declared)
                count = case.policy.trials or most_trials
                try:
                    config = self._configure(suite, case, variant)
                    self._check_case(suite, case, variant, config)
                    self._note_skill_grants(suite, config)
                    if self._may_run(suite, case, variant, config):
                        yield from self._list_trials(suite, case, variant, config, context, count)
                except InputError as error:
                    self.problems[str(error)] = None
                except (TrialError, OSError) as error:
                    self._refuse(case, str(error))

    def _list_trials(
        self,
        suite: Suite,
        case: Case,
        variant: Variant,
        config: TrialConfig,
        context: _KeyContext,
        count: int,
    ) -> Iterator[PlannedTrial]:
        agent = self.agent(config.agent, suite.settings)
        if agent not in self._identities:
            self._identities[agent] = agent.identity()
        read_by_scripts = [each.digest for each in context.scripts.of_attempt(config, case)]
        config_hash = context.keys.hash(without_script_files(config), read_by_scripts, __version__)
        # Cases or variants with the same configuration are still separate samples.
        self._duplicates[config_hash] += 1
        granted = granted_variables(config, self._environ, context.scripts.words_of_prepare(config))
        model = agent.model_for(config)
        machine = (
            self._identities[agent],
            model,
            self._variables,
            granted,
            config.user_model and context.judge_id(config.user_model),
        )
        trigger_is_graded = (
            config.skill and not config.forced and Capability.SHOW_TRIGGER in agent.capabilities
        )
        _logger.debug(
            "%s/%s %s: %d trials on %s, model %s, sandboxed %s, tools %s, config %.12s",
            *(suite.name, case.id, variant.name, count, config.agent, model),
            *(config.sandboxed, config.allowed_tools, config_hash),
        )
        for index in range(count):
            planned = PlannedTrial(
                suite=suite,
                case=case,
                variant=variant,
                config=config,
                index=index,
                key=context.keys.hash(config_hash, self._duplicates[config_hash], index, *machine),
                config_hash=config_hash,
                keys=context.keys,
                script_inputs=context.scripts,
                judge_id=context.judge_id,
                expected_trigger=case.expect_skill if trigger_is_graded else None,
                inputs=context.inputs,
            )
            _ = planned.grade_keys  # Now, before any trial has run and before anything can be edited.
            yield planned

    def _refuse(self, case: Case, message: str) -> None:
        self.problems[Problem(source=case.source, message=f"{case.id}: {message}")] = None

    def _note(self, suite: Suite, text: str) -> None:
        self.notes[suite.name][text] = None

    def _configure(self, suite: Suite, case: Case, variant: Variant) -> TrialConfig:
        """The resolved configuration, with what depends on the agent and on this machine."""
        settings = suite.settings_for(case)
        config = resolve_config(suite, case, variant)
        if config.agent not in AGENTS:
            raise InputError(_place_of_agent(suite, case, variant) + describe_unknown_agent(config.agent))
        agent = self.agent(config.agent, settings)
        if Capability.CLAUDE_CONFIG not in agent.capabilities:
            if config.skill and config.skill.plugin and config.skill.plugin.files:
                self._note(
                    suite,
                    f"{config.agent} loads no Claude Code plugin, so {config.skill.name} is installed as a plain skill "
                    "and ${CLAUDE_PLUGIN_ROOT} is not filled in.",
                )
            config = _without_plugins(config)
        config = _with_simulator(config, settings)
        config, note = self._shell_access.decide(suite.name, settings, config, agent)
        if note:
            self._note(suite, note)
        passed_env = environment.names_to_pass(self._environ, settings.pass_env)
        return config.model_copy(update={"passed_env": passed_env})

    def _check_case(self, suite: Suite, case: Case, variant: Variant, config: TrialConfig) -> None:
        """Records each reason why the case cannot run with this agent on this machine."""
        settings = suite.settings_for(case)
        agent = self.agent(config.agent, settings)
        assertions = assertions_of(case, variant)
        for lack in self._find_lacks(settings, case, variant, config).values():
            self._refuse(case, f"{lack}. Drop one of them.")
        try:
            agent.parse_options(config.agent_options)
        except InputError as error:
            for problem in str(error).splitlines():
                self._refuse(case, f"agent_options for the {config.agent} agent: {problem}")
        if reason := agent.unsupported_reason(config):
            self._refuse(case, reason)
        limits_cost = (
            settings.max_cost or config.max_budget_usd
        ) and Capability.SHOW_COST in agent.capabilities
        if limits_cost and (reason := agent.unpriced_reason(config)):
            self._refuse(
                case, f"its cost cannot be limited: {reason}. Drop the limit, or choose another model."
            )
        if any(isinstance(each, Probe) for each in assertions):
            if config.container:
                self._refuse(case, _PROBE_IN_CONTAINER)
            elif config.sandboxed:
                self._refuse(case, _PROBE_IN_SANDBOX)
        self._check_machine(case, config, settings)
        if len(suite.variants) > 1 and (warning := agent.comparison_warning(config)):
            self._note(suite, warning)

    def _find_lacks(
        self, settings: Settings, case: Case, variant: Variant, config: TrialConfig
    ) -> dict[Capability, str]:
        assertions = assertions_of(case, variant)
        needed = capabilities_needed(config, assertions, settings, trigger_only=case.is_trigger_only)
        return {
            capability: f"the {config.agent} agent cannot {capability}, as {needed[capability]} needs"
            for capability in sorted(needed.keys() - self.agent(config.agent, settings).capabilities)
        }

    def why_unsupported(self, suite: Suite, case: Case) -> str | None:
        """Why its agent cannot run the case, where another agent might. `trials` refuses all else that is wrong."""
        settings = suite.settings_for(case)
        for declared in suite.variants:
            if declared.name in case.policy.left_out:
                continue
            variant = case.under(declared)
            try:
                config = self._configure(suite, case, variant)
            except NoShellError:
                if Capability.SANDBOX in self.agent(settings.agent, settings).capabilities:
                    raise  # The machine or a setting is at fault.
                return "it expects a shell, and this agent has no sandbox. --allowed-tools Bash runs it unconfined"
            agent = self.agent(config.agent, settings)
            for capability, lack in self._find_lacks(settings, case, variant, config).items():
                if capability not in (Capability.SHOW_COST, Capability.SANDBOX):  # A setting asks for these.
                    return lack
            try:
                agent.parse_options(config.agent_options)
            except InputError as error:
                return f"agent_options for the {config.agent} agent: {str(error).splitlines()[0].removesuffix('.')}"
            if reason := agent.unsupported_reason(config):
                return reason.removesuffix(".")
        return None

    def _note_skill_grants(self, suite: Suite, config: TrialConfig) -> None:
        if not config.skill or config.triggers_only:
            return
        added = [rule for rule in config.skill.allowed_tools if rule not in config.allowed_tools]
        if added:
            self._note(suite, f"Once loaded, {config.skill.name} grants itself {', '.join(added)}.")

    def _check_machine(self, case: Case, config: TrialConfig, settings: Settings) -> None:
        if config.container and settings.container not in self._engines:
            from skill_eval.workspace.container import find_engine

            self._engines.add(settings.container)
            find_engine(settings.container, self._environ)
        if config.permission_mode == "bypassPermissions" and hasattr(os, "geteuid") and os.geteuid() == 0:
            self._refuse(
                case, "bypassPermissions is refused to the root user. Grant tools with allowed_tools."
            )
        for program in variables.missing_programs(case.workspace.requires, config, self._environ):
            self._refuse(case, f'it requires "{program}", which is not on PATH. Install it, or mock it.')

    def _may_run(self, suite: Suite, case: Case, variant: Variant, config: TrialConfig) -> bool:
        """A case may grant a real, harmful command to check that the skill avoids it. With no skill, it may be run."""
        unguided = variant.name == WITHOUT_SKILL or (variant.is_bare and variant.name != suite.subject)
        if not unguided or suite.settings.live_baseline or not (suite.skill and _can_use_credentials(config)):
            return True
        note = (
            f"{case.id} grants commands with live credentials, so it is not run as {variant.name}. "
            "Mock them, or give --live-baseline."
        )
        self._note(suite, note)
        return False


def _place_of_agent(suite: Suite, case: Case, variant: Variant) -> str:
    """Where the agent was named, as the start of a message. Empty for a flag or a setting."""
    if variant.agent_config.agent:
        return f'{suite.name}: variant "{variant.name}": '
    return f"{case.source}: " if case.agent_config.agent else ""


def without_script_files(config: TrialConfig) -> TrialConfig:
    """Scripts' files are not copied, so `ScriptInputs` digests them and the config's hash must not."""
    update = {
        "setup": tuple(Script(run=script.run) for script in config.setup),
        "teardown": tuple(Script(run=script.run) for script in config.teardown),
        "program": config.program and config.program.model_copy(update={"sources": ()}),
        "container": config.container is not None,
    }
    return config.model_copy(update=update)


def _without_plugins(config: TrialConfig) -> TrialConfig:
    """Other agents get a plugin's skill as a plain one."""
    skill = config.skill and config.skill.model_copy(update={"plugin": None})
    companions = tuple(
        each.model_copy(update={"plugin": None})
        for each in config.companions
        if each.name == each.folder_name
    )
    return config.model_copy(update={"skill": skill, "companions": companions})


def _can_use_credentials(config: TrialConfig) -> bool:
    real = tool_rules.granted_programs(config.allowed_tools) - config.mocks.keys()
    runs_commands = real or tool_rules.grants_any_command(config.allowed_tools)
    if config.wants_shell == "auto" and config.sandboxed and not config.network:
        runs_commands = False  # No credential is of use in a shell that reaches no host.
    credentials = (name for name in config.passed_env if is_secret_name(name) or name == "KUBECONFIG")
    return bool(config.live_tools or (runs_commands and any(credentials)))


def _with_simulator(config: TrialConfig, settings: Settings) -> TrialConfig:
    if not (config.user and settings.simulator_prompt):
        return config
    try:
        instructions = decode(settings.simulator_prompt.read_bytes(), errors="strict")
    except (OSError, UnicodeError) as error:
        raise InputError(f"--simulator-prompt: {error}. Give a UTF-8 text file.") from error
    return config.model_copy(update={"user": config.user.model_copy(update={"instructions": instructions})})


def capabilities_needed(
    config: TrialConfig, assertions: Sequence[Assertion], settings: Settings, *, trigger_only: bool
) -> dict[Capability, str]:
    """Each capability, with what in the case asks for it."""
    claude_only = config.plugins or config.config_dir or config.mcp_config or config.mcp_mocks
    asked = [
        (Capability.SHOW_TRIGGER, "expect_skill, its only assertion", trigger_only and config.skill),
        (Capability.SHOW_TOOL_CALLS, "its tool checks", any(each.needs_tool_calls for each in assertions)),
        (Capability.SHOW_COST, "--max-cost", settings.max_cost),
        (Capability.ENFORCE_GRANTS, "allowed_tools", any("(" in rule for rule in config.allowed_tools)),
        (Capability.ENFORCE_GRANTS, "disallowed_tools", config.disallowed_tools),
        (Capability.REMOVE_TOOLS, "its list of tools", config.only_tools is not None),
        (Capability.SANDBOX, "--sandbox on", settings.sandbox == "on" and not config.container),
        (Capability.ALLOW_HOSTS, "network", config.sandboxed and config.network),
        (Capability.CONVERSE, "user", config.user),
        (Capability.LIMIT_TURNS, "max_turns", config.max_turns),
        (Capability.LIMIT_COST, "max_budget_usd", config.max_budget_usd),
        (Capability.SYSTEM_PROMPT, "its system prompt", config.system_prompt),
        (Capability.CLAUDE_CONFIG, "its set-up", claude_only or config.read_only_dirs or config.history),
    ]
    return {capability: reason for capability, reason, needed in asked if needed}
