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
from skill_eval.models.base import Problem
from skill_eval.models.case import Case, Variant
from skill_eval.models.document import source
from skill_eval.models.skill import Skill
from skill_eval.models.suite import WITH_SKILL, Suite
from skill_eval.system import references, shell
from skill_eval.workspace.packages import declares_packages

INLINE_COMMAND = re.compile(r"(?<!\S)!`([^`\n]+)`|^```![ \t]*\n(.*?)^```", re.MULTILINE | re.DOTALL)
_USER_SETTING = re.compile(r"\$\{user_config\.(\w+)\}")
_SHELL_BUILTINS = frozenset({"[", "[[", ":", "cd", "command", "exit", "export", "set", "source", "type"})
_GIT_READS = ("status", "diff", "log", "show", "branch", "rev-parse", "ls-files", "describe", "remote")


def lint_requirements(suite: Suite, environ: Mapping[str, str]) -> Iterator[Problem]:
    if not (suite.skill and suite.skill.path):
        return
    skill_md = skill_file(suite.skill.path)
    if skill_md is None:
        return
    packager = Packager(suite)
    try:
        package = packager.package(
            suite.skill, {part for case in suite.cases for part in case.workspace.plugin_parts}
        )
    except InputError as error:
        yield from error.problems
        return
    text = references.read_source(skill_md)
    for line, message in missing_links(skill_md.parent, text):
        yield _warning(skill_md, message, line)
    cases = [case for case in suite.cases if case.is_valid and not case.is_negative]
    yield from package.problems
    yield from _lint_packages(suite, package.skill)
    yield from _lint_plugin(suite, packager.plugin_of(suite.skill), skill_md, text)
    for found in INLINE_COMMAND.finditer(text):
        command = (found[1] or found[2]).strip()
        for message in _lint_inline_command(command, suite, cases, environ):
            yield _warning(
                skill_md, f"the inline command `{command.splitlines()[0]}` {message}", _line(found)
            )


def _lint_packages(suite: Suite, skill: Skill) -> Iterator[Problem]:
    if suite.settings.prepare or all(case.workspace.container for case in suite.cases):
        return
    for manifest in skill.manifests:
        if declares_packages(manifest.source):
            message = (
                'nothing installs these packages for the trials. Set "prepare: auto" in eval-config.yaml.'
            )
            yield _warning(manifest.source, message)


def _lint_plugin(suite: Suite, plugin: PluginFolder | None, skill_md: Path, text: str) -> Iterator[Problem]:
    if not plugin:
        for case in suite.cases:
            if case.workspace.plugin_parts:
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
            yield _warning(skill_md, message, _line(found))
    uses_server = re.search(rf"mcp__plugin_{re.escape(plugin.name)}_", text)
    if uses_server and not any(
        "mcp_servers" in case.workspace.plugin_parts or case.workspace.mcp_mocks for case in suite.cases
    ):
        message = (
            'no case loads the plugin\'s MCP server. Give those that need it "plugin_parts: mcp_servers".'
        )
        yield _warning(skill_md, message, _line(uses_server))


def _lint_inline_command(
    command: str, suite: Suite, cases: list[Case], environ: Mapping[str, str]
) -> Iterator[str]:
    """Claude Code runs it as the skill loads, and does not load the skill if it is refused or fails."""
    # Few skills have an inline command, and these are slow to import.
    from skill_eval.runner.resolve import resolve_config, wants_sandbox
    from skill_eval.workspace.variables import missing_programs

    commands = [words for words in shell.parse(command).commands if words[0] not in _SHELL_BUILTINS]
    programs = [words[0] for words in commands if re.fullmatch(r"[\w.+-]+", words[0])]
    may_fail = "||" in command
    reads_repository = any(map(_reads_repository, commands))
    refused: list[str] = []
    without_repository: list[str] = []
    missing: set[str] = set()
    for case in cases:
        if (case.agent_config.agent or suite.settings_for(case).agent) != "claude-code":
            continue
        config = resolve_config(suite, case, Variant(name=WITH_SKILL, skill=suite.skill))
        has_shell = wants_sandbox(suite, case) and config.wants_shell
        if not (has_shell or all(_is_allowed(words, config.all_grants) for words in commands)):
            refused.append(case.id)
        # The case's setup may install the program, or make the repository.
        if not (may_fail or case.workspace.setup):
            missing.update(missing_programs(programs, config, environ))
            if reads_repository and "git" not in case.workspace.mocks:
                without_repository.append(case.id)
    if refused:
        rules = tool_rules.rule_for_command(command)
        yield f'is not granted in {join_names(refused, 3)}, so the skill will not load. Add "{rules}" to allowed-tools.'
    if missing and not suite.settings.prepare:
        yield f"needs {join_names(sorted(missing))}, which is not on PATH. Install it, or mock it."
    if without_repository:
        yield f'needs a git repository in {join_names(without_repository, 3)}. Give the case "setup: git init".'


def _is_allowed(words: list[str], grants: tuple[str, ...]) -> bool:
    """Claude Code needs no grant for a command that only reads."""
    if tool_rules.is_read_only(words) or _reads_repository(words):
        return True
    if words[0] in ("date", "whoami", "uname") or words[1:] == ["--version"]:
        return True
    return tool_rules.grants(grants, words)


def _reads_repository(words: list[str]) -> bool:
    return words[0] == "git" and len(words) > 1 and words[1] in _GIT_READS


def _warning(path: Path, message: str, line: int | None = None) -> Problem:
    return Problem(source=source(path, line), message=message, severity="warning")


def _line(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
