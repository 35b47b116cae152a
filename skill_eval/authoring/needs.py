"""Finds what a skill needs and its trials will not have, before any money is spent."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.authoring.skill_lint import missing_links
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.loading import Packager, skill_file
from skill_eval.loading.claude_plugin import PluginFolder
from skill_eval.loading.reading import source
from skill_eval.models.base import Problem
from skill_eval.models.config import Skill
from skill_eval.models.suite import WITH_SKILL, Case, Suite, Variant
from skill_eval.runner.resolve import grants_of, resolve_config, wants_sandbox
from skill_eval.system import references, shell
from skill_eval.workspace.packages import declares_packages
from skill_eval.workspace.variables import missing_programs

_INLINE_COMMAND = re.compile(r"(?<!\S)!`([^`\n]+)`|^```![ \t]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_USER_SETTING = re.compile(r"\$\{user_config\.(\w+)\}")
_BUILT_INTO_THE_SHELL = frozenset(
    {"[", "[[", ":", "cd", "command", "exit", "export", "set", "source", "type"}
)
_READS_A_REPOSITORY = (
    "status",
    "diff",
    "log",
    "show",
    "branch",
    "rev-parse",
    "ls-files",
    "describe",
    "remote",
)


def lint_needs(suite: Suite, environ: Mapping[str, str]) -> Iterator[Problem]:
    if not (suite.skill and suite.skill.path and (main := skill_file(suite.skill.path))):
        return
    packager = Packager(suite)
    try:
        package = packager.package(suite.skill, {part for case in suite.cases for part in case.plugin_parts})
    except InputError as error:
        yield from error.problems
        return
    text = references.read_source(main)
    yield from (_warning(main, message, line) for line, message in missing_links(main.parent, text))
    cases = [case for case in suite.cases if case.is_valid and not case.is_negative]
    yield from package.problems
    yield from _packages(suite, package.skill)
    yield from _plugin(suite, packager.plugin_of(suite.skill), main, text)
    for found in _INLINE_COMMAND.finditer(text):
        command = (found[1] or found[2]).strip()
        for message in _inline_command(command, suite, cases, environ):
            yield _warning(main, f"the inline command `{command.splitlines()[0]}` {message}", _line(found))


def _packages(suite: Suite, skill: Skill) -> Iterator[Problem]:
    if suite.settings.prepare or all(case.container for case in suite.cases):
        return
    for manifest in skill.manifests:
        if declares_packages(manifest.source):
            message = (
                'nothing installs these packages for the trials. Set "prepare: auto" in eval-config.yaml.'
            )
            yield _warning(manifest.source, message)


def _plugin(suite: Suite, plugin: PluginFolder | None, main: Path, text: str) -> Iterator[Problem]:
    if not plugin:
        for case in suite.cases:
            if case.plugin_parts:
                message = "plugin_parts has no effect, since the skill is in no plugin. Remove it."
                yield Problem(source=case.source, message=message, severity="warning")
        return
    settings = plugin.manifest.get("userConfig")
    for found in _USER_SETTING.finditer(text):
        setting = settings.get(found[1]) if isinstance(settings, dict) else None
        if not (isinstance(setting, dict) and "default" in setting):
            message = (
                f"{found[0]} has no value in a trial. Give it a default under userConfig in plugin.json."
            )
            yield _warning(main, message, _line(found))
    uses_server = re.search(rf"mcp__plugin_{re.escape(plugin.name)}_", text)
    if uses_server and not any("mcp_servers" in case.plugin_parts or case.mcp_mocks for case in suite.cases):
        message = (
            'no case loads the plugin\'s MCP server. Give those that need it "plugin_parts: mcp_servers".'
        )
        yield _warning(main, message, _line(uses_server))


def _inline_command(
    command: str, suite: Suite, cases: list[Case], environ: Mapping[str, str]
) -> Iterator[str]:
    """Claude Code runs it as the skill loads, and does not load the skill if it is refused or fails."""
    commands = [words for words in shell.parse(command).commands if words[0] not in _BUILT_INTO_THE_SHELL]
    programs = [words[0] for words in commands if re.fullmatch(r"[\w.+-]+", words[0])]
    may_fail = "||" in command
    reads_repository = any(
        words[0] == "git" and set(words[1:2]) & set(_READS_A_REPOSITORY) for words in commands
    )
    refused, without_repository, missing = [], [], set()
    for case in cases:
        if (case.agent or suite.settings_for(case).agent) != "claude-code":
            continue
        config = resolve_config(suite, case, Variant(name=WITH_SKILL, skill=suite.skill))
        has_shell = wants_sandbox(suite, case) and config.wants_shell
        if not (has_shell or all(_is_allowed(words, grants_of(config)) for words in commands)):
            refused.append(case.id)
        if not (may_fail or case.setup):
            missing.update(missing_programs(programs, config, environ))
            if reads_repository and "git" not in case.mocks:
                without_repository.append(case.id)
    if refused:
        rules = tool_rules.rule_for_command(command)
        yield f'is not granted in {join_names(refused, 3)}, so the skill will not load. Add "{rules}" to allowed-tools.'
    if missing and not suite.settings.prepare:
        yield f"needs {join_names(sorted(missing))}, which is not on PATH. Install it, or mock it."
    if without_repository:
        yield f'needs a git repository in {join_names(without_repository, 3)}. Give the case "setup: git init".'


def _is_allowed(words: list[str], grants: tuple[str, ...]) -> bool:
    only_reads = tool_rules.is_read_only(words) or words[0] in ("date", "whoami", "uname")
    if words[0] == "git" and set(words[1:2]) & set(_READS_A_REPOSITORY):
        only_reads = True
    return only_reads or words[1:] == ["--version"] or tool_rules.grants(grants, words)


def _warning(path: Path, message: str, line: int | None = None) -> Problem:
    return Problem(source=source(path, line), message=message, severity="warning")


def _line(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
