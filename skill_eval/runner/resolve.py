"""Resolves a case under a variant into what the agent is given."""

import os
import shlex
from pathlib import Path
from typing import Any

from skill_eval.agents import tool_rules
from skill_eval.agents.tool_rules import uses_network
from skill_eval.checks.network import Probe
from skill_eval.errors import InputError
from skill_eval.models.agent_config import AgentConfig, Program
from skill_eval.models.assertion import Assertion
from skill_eval.models.case import Case, Variant, merge
from skill_eval.models.skill import Skill
from skill_eval.models.suite import WITH_SKILL, Suite
from skill_eval.models.trial_config import TrialConfig
from skill_eval.models.workspace_config import WorkspaceFile
from skill_eval.runner.trigger_cases import needs_skill_files
from skill_eval.settings import PREPARE_AUTO, Settings
from skill_eval.system.environment import LIVE_TOOLS
from skill_eval.workspace.snapshot import CACHES


def assertions_of(case: Case, variant: Variant) -> tuple[Assertion, ...]:
    return case.assertions if variant.assertions is None else variant.assertions


def resolve_config(suite: Suite, case: Case, variant: Variant) -> TrialConfig:
    """A variant wins over the case in what it varies, and the case over the settings."""
    settings, variant = suite.settings_for(case), case.under(variant)
    agent = resolve_agent(suite, case, variant)
    workspace = merge(case.workspace, variant.workspace)
    tested = variant.skill or suite.skill
    prepare = None if settings.triggers_only and not needs_skill_files(case) else settings.prepare
    has_plugins = agent.plugins or settings.triggers_only  # There a plugin comes with its skills.
    config = TrialConfig(
        **{name: value for name, value in agent if value is not None},
        prompt=_with_inputs(variant.prompt or case.prompt, workspace.files),
        timeout=case.policy.timeout or settings.timeout,
        skill=variant.skill and _without_manifests(variant.skill),
        companions=tuple(map(_without_manifests, variant.companions)),
        forced=_is_forced(case, variant, settings),
        triggers_only=settings.triggers_only,
        withheld_skill=_withheld_skill(suite, variant),
        overlay=variant.overlay,
        prepare=prepare,
        manifests=tested.manifests if tested and prepare == PREPARE_AUTO else (),
        fixture=workspace.fixture,
        files=workspace.files,
        env=workspace.env,
        setup=workspace.setup,
        teardown=workspace.teardown,
        mocks=workspace.mocks,
        mcp_mocks=tuple(mock for mock in workspace.mcp_mocks if has_plugins or not mock.with_plugin),
        read_only_dirs=workspace.read_only_dirs,
        history=workspace.history,
        ignore=CACHES + settings.ignore + workspace.ignore,
        network=workspace.network,
        container=None if settings.container == "off" else workspace.container,
        user=case.user,
        user_model=settings.judge_model if case.user and case.user.persona is not None else None,
    )
    return config.model_copy(
        update={"live_tools": _live_tools(config), "program": _program(config, settings)}
    )


def resolve_agent(suite: Suite, case: Case, variant: Variant) -> AgentConfig:
    settings = suite.settings_for(case)
    stated = merge(case.agent_config, variant.agent_config)
    inherited = AgentConfig(
        agent=settings.agent,
        # One agent's model means nothing to another.
        model=settings.model if stated.agent in (None, settings.agent) else None,
        allowed_tools=settings.allowed_tools,
        disallowed_tools=settings.disallowed_tools,
        permission_mode=settings.permission_mode,
    )
    agent = merge(inherited, stated)
    update: dict[str, Any] = {"disallowed_tools": tuple(dict.fromkeys(agent.disallowed_tools))}
    states_tools = (
        stated.allowed_tools is not None
        or stated.only_tools is not None
        or "allowed_tools" in settings.given()
    )
    if agent.wants_shell == "auto" and (
        states_tools or not _takes_default_shell(agent, suite, case, variant)
    ):
        update["wants_shell"] = None
    return agent.model_copy(update=update)


def wants_sandbox(suite: Suite, case: Case) -> bool:
    """Whether the case's commands would run in the agent's sandbox, on a machine that has one."""
    settings = suite.settings_for(case)
    if settings.sandbox == "off" or (case.workspace.container and settings.container != "off"):
        return False
    if settings.sandbox == "on":
        return True
    for variant in (*suite.variants, *case.variants) or (Variant(name=WITH_SKILL),):
        agent = resolve_agent(suite, case, variant)
        if agent.wants_shell or tool_rules.grants_any_command(agent.allowed_tools or ()):
            return True
    return False


def _takes_default_shell(agent: AgentConfig, suite: Suite, case: Case, variant: Variant) -> bool:
    """Only where nobody has limited the agent, and the sandbox would take nothing away."""
    if agent.permission_mode not in (None, "acceptEdits") or tool_rules.grants_any_command(
        agent.disallowed_tools
    ):
        return False
    if any(isinstance(each, Probe) for each in assertions_of(case, variant)):
        return False
    # The suite's skill decides for every variant, so that they all get the same tools.
    own_grants = suite.skill.allowed_tools if suite.skill else ()
    return not any(map(uses_network, tool_rules.granted_programs(own_grants) - case.workspace.mocks.keys()))


def _with_inputs(prompt: str, files: tuple[WorkspaceFile, ...]) -> str:
    unnamed = "".join(f"\n- {file.path}" for file in files if file.named and file.path not in prompt)
    return f"{prompt}\n\nInput files:{unnamed}" if unnamed else prompt


def _is_forced(case: Case, variant: Variant, settings: Settings) -> bool:
    if not variant.skill or case.is_negative or case.is_trigger_only:
        return False
    return (case.policy.activation or settings.activation) == "forced" or not variant.skill.model_invocable


def _without_manifests(skill: Skill) -> Skill:
    """They shape an attempt only under `prepare: auto`."""
    return skill.model_copy(update={"manifests": ()})


def _withheld_skill(suite: Suite, variant: Variant) -> str | None:
    """A variant that brings its own configuration may bring its own version of the skill."""
    if not suite.skill or not variant.is_bare or variant.workspace.fixture or variant.agent_config.config_dir:
        return None
    if any(companion.name == suite.skill.name for companion in variant.companions):
        return None
    return suite.skill.name


def _live_tools(config: TrialConfig) -> tuple[str, ...]:
    return tuple(
        sorted(tool_rules.granted_programs(config.all_grants) & LIVE_TOOLS.keys() - config.mocks.keys())
    )


def _program(config: TrialConfig, settings: Settings) -> Program | None:
    """The command line of `--agent command`, with the files that it names made absolute."""
    if config.program or config.agent != "command":
        return config.program
    command = settings.agent_command or ""
    if os.name == "nt":
        command = command.replace("\\", "\\\\")  # There a backslash separates folders, and escapes nothing.
    try:
        words = shlex.split(command) or [str(settings.agent_path or "")]
    except ValueError as error:
        raise InputError(f"--agent-command: {error}. Close each quote.") from error
    if not words[0]:
        raise InputError('The "command" agent needs a program. Give it with --agent-command.')
    files = {word: Path(word).absolute() for word in words if len(word) < 250 and Path(word).is_file()}
    via = "arg-file" if "{prompt_file}" in words else "stdin"
    argv = tuple(str(files.get(word, word)) for word in words)
    return Program.model_validate({"argv": argv, "prompt_via": via, "sources": tuple(files.values())})
