"""Translates between Cursor's tools and Claude Code's: rules on the way in, calls on the way out."""

import re
from collections.abc import Iterable

from skill_eval.agents import tool_rules
from skill_eval.agents.skill_use import is_about_skill
from skill_eval.errors import BrokenCaseError
from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import Event, json_objects, mapping, text_of

_NAMES = {"shell": "Bash", "updateTodos": "TodoWrite", "delete": "Edit", "ls": "Glob"}
_FILE_TOOLS = ("Read", "Write", "Edit")
_FILE_ARGUMENTS = {"path": "file_path", "fileText": "content", "streamContent": "new_string"}
_REFUSALS = ("rejected", "permissionDenied", "readPermissionDenied", "writePermissionDenied")
_REPEATED_IN_RESULTS = ("command", "path", "url", "query")
_NEEDS_NO_GRANT = ("Shell(cat)", "Shell(echo)", "Shell(ls)", "Shell(pwd)")
_ANY_WRITE = "Write(**)"


def permissions(config: TrialConfig) -> dict[str, list[str]]:
    """The `permissions` of `cli-config.json`. Raises `BrokenCaseError` for a grant that Cursor cannot enforce."""
    allow = _translate_all(config.all_grants)
    deny = _translate_all(config.disallowed_tools)
    allow = _without_bare_programs([*_NEEDS_NO_GRANT, *allow], "allowed_tools")
    deny = _without_bare_programs(deny, "disallowed_tools")
    # Cursor edits the workspace with no grant, so its lack has to be spelt as a denial.
    if _ANY_WRITE not in allow and config.permission_mode not in ("acceptEdits", "bypassPermissions"):
        if scoped := [token for token in allow if token.startswith("Write(")]:
            raise BrokenCaseError(
                f"allowed_tools: Cursor cannot limit edits to {scoped[0]}. "
                "Grant Edit, and name what must not change in disallowed_tools."
            )
        deny.append(_ANY_WRITE)
    return {"allow": allow, "deny": deny}


def _without_bare_programs(tokens: list[str], field: str) -> list[str]:
    """Cursor documents no rule for a program with no arguments, so a wider rule must cover it."""
    kept = []
    for token in tokens:
        bare = re.fullmatch(r"Shell\(([^:]+):\)", token)
        if not bare:
            kept.append(token)
        elif f"Shell({bare[1]})" not in tokens and "Shell(*)" not in tokens:
            raise BrokenCaseError(
                f"{field}: Cursor cannot limit a rule to {bare[1]} with no arguments. Add Bash({bare[1]}:*)."
            )
    return kept


def _translate_all(rules: Iterable[str]) -> list[str]:
    """Claude Code's rules as Cursor's, which it calls permission tokens."""
    tokens = []
    for rule in rules:
        tokens += _translate(*tool_rules.split_rule(rule))
    return list(dict.fromkeys(tokens))


def _translate(name: str, scope: str | None) -> list[str]:
    if name == "Bash":
        return _shell_tokens(scope or "*")
    if name in _FILE_TOOLS:
        glob = (scope or "**").removeprefix("./").replace("//", "/")
        return [f"{'Read' if name == 'Read' else 'Write'}({glob})"]
    if name == "WebFetch":
        return [f"WebFetch({(scope or '*').removeprefix('domain:')})"]
    if name.startswith("mcp__"):
        server, _, tool = name.removeprefix("mcp__").partition("__")
        return [f"Mcp({server}:{tool or '*'})"]
    return []


def _shell_tokens(scope: str) -> list[str]:
    open_ended = scope.endswith((":*", " *"))
    if open_ended:
        scope = scope[:-2]
    program, _, arguments = scope.partition(" ")
    if arguments and open_ended:
        return [f"Shell({program}:{arguments})", f"Shell({program}:{arguments} *)"]
    if arguments:
        return [f"Shell({program}:{arguments})"]
    if open_ended or "*" in program:
        return [f"Shell({program})"]
    return [f"Shell({program}:)"]


def tool_call(described: Event, config: TrialConfig, started: ToolCall | None = None) -> ToolCall:
    """The call that the `tool_call` field of an event describes, with its result if it has one."""
    kind = next((key for key in described if key.endswith("ToolCall")), "function")
    body = mapping(described.get(kind))
    result = mapping(body.get("result"))
    call = _parse_call(kind.removesuffix("ToolCall"), body)
    # A call that was refused or that failed may complete with no arguments.
    if started and not (body.get("args") or body.get("arguments")):
        call = started
    elif started:
        call = call.model_copy(update={"input": started.input | call.input})
    if not call.input and kind != "function":
        repeated = _parse_call(kind.removesuffix("ToolCall"), {"args": _arguments_in(result)})
        call = call.model_copy(update={"input": repeated.input})
    success = mapping(result.get("success"))
    refused = any(key in result for key in _REFUSALS)
    denied = any(tool_rules.matches(rule, call) for rule in config.disallowed_tools)
    shown = "".join(text_of(success.get(key)) for key in ("content", "stdout", "stderr"))
    return call.model_copy(
        update={
            "result": shown or (text_of(result) if result else ""),
            "failed": bool(result) and "success" not in result,
            "refused": refused,
            "allow_with": tool_rules.rule_for(call, config.allowed_tools) if refused and not denied else None,
            "about_skill": is_about_skill(call),
        }
    )


def _arguments_in(result: Event) -> Event:
    """The arguments that a result repeats, as a rejection does its command."""
    arguments = {}
    for outcome in result.values():
        for key in _REPEATED_IN_RESULTS:
            if value := mapping(outcome).get(key):
                arguments[key] = value
    return arguments


def _parse_call(kind: str, body: Event) -> ToolCall:
    if kind == "function":
        arguments = mapping(body.get("arguments")) or next(json_objects([text_of(body.get("arguments"))]), {})
        return ToolCall(name=text_of(body.get("name")) or "Unknown", input=arguments)
    given = mapping(body.get("args"))
    if kind == "mcp" and "toolName" in given:
        name = f"mcp__{text_of(given.get('providerIdentifier'))}__{text_of(given['toolName'])}"
        return ToolCall(name=name, input=mapping(given.get("args")))
    name = _NAMES.get(kind, kind[:1].upper() + kind[1:])
    renamed = _FILE_ARGUMENTS if name in _FILE_TOOLS else {}
    return ToolCall(
        name=name, input={renamed.get(key, key): value for key, value in given.items() if key != "toolCallId"}
    )
