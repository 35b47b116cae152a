"""Permission rules such as `Read`, `Edit(src/**)` and `Bash(kubectl get:*)`, matched against tool calls."""

import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from skill_eval.models.transcript import ToolCall
from skill_eval.system import globs, shell

_SUBJECT_KEYS = ("command", "file_path", "notebook_path", "skill", "url", "path", "subagent_type", "query")
EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_RENAMED = {
    "Task": "Agent",
    **dict.fromkeys(("KillShell", "KillBash"), "TaskStop"),
    **dict.fromkeys(("BashOutput", "BashOutputTool", "AgentOutputTool"), "TaskOutput"),
    "SlashCommand": "Skill",
}
_WRAPPERS = frozenset({"command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs"})
_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_READ_ONLY = frozenset(
    "basename cat cd cut diff dirname du echo file find grep head ls nl printf pwd rg sed sort stat tail "  # noqa: SIM905
    "test tr true uniq wc which".split()
)
_OPTIONS_THAT_ACT = {
    "find": "-(exec|ok|delete|fprint|fls)",
    "sort": r"-\w*o|--output|--compress",
    "rg": "--pre",
}
"""The options with which a read-only program writes a file or runs another program."""
_TAKES_NO_SUBCOMMAND = _READ_ONLY | {"touch", "mkdir", "rm", "cp", "mv"}
_NETWORK_PROGRAMS = re.compile(
    r"(?:curl|wget|ssh|scp|rsync|nc|dig|ping|gh|kubectl|helm|gcloud|aws|az|docker|podman|psql|mysql|redis-cli)\b"
    r"|git (?:clone|fetch|pull|push|ls-remote)|(?:npm|pnpm|yarn|pip3?|uv|cargo|go) (?:install|add|get|ci)\b"
    r"|terraform (?:init|plan|apply|destroy)"
)
_LONGEST_DESCRIPTION = 200


def split_rule(rule: str) -> tuple[str, str | None]:
    """The tool's name and the rule's scope, which is None if it covers every call."""
    name, _, scope = rule.partition("(")
    scope = scope.removesuffix(")").strip()
    if scope in ("", "*"):
        return name.strip(), None
    return name.strip(), scope


def current_name(tool: str) -> str:
    """Claude Code has renamed some tools, and cases still use the old names."""
    return _RENAMED.get(tool, tool)


def covers_tool(name: str, tool: str) -> bool:
    """Whether a rule's name, which may be a glob or an MCP server, covers `tool` by any of its names."""
    tool = current_name(tool)
    spellings = [tool, *(old for old, new in _RENAMED.items() if new == tool)]
    return tool.startswith(f"{name}__") or any(fnmatchcase(each, name) for each in spellings)


def subject(call: ToolCall) -> str:
    """What a rule's scope is matched against: the command, the path, the skill or the address."""
    return next((str(call.input[key]) for key in _SUBJECT_KEYS if key in call.input), "")


def describe(call: ToolCall) -> str:
    text = " ".join(subject(call).split())
    if len(text) > _LONGEST_DESCRIPTION:
        text = text[:_LONGEST_DESCRIPTION] + "..."
    return f"{call.name}({text})" if text else call.name


def matches(rule: str, call: ToolCall) -> bool:
    """Whether the call is a use of `rule`. Any part of a compound command counts, behind a wrapper too."""
    name, scope = split_rule(rule)
    if not covers_tool(name, call.name):
        return False
    if scope is None:
        return True
    text = subject(call)
    if call.name == "Bash":
        return text == scope or any(_matches_scope(scope, words) for words in _invocations(text))
    if scope.startswith("domain:"):
        return fnmatchcase(_host(text), scope.removeprefix("domain:"))
    if call.name == "Skill":
        return _matches_scope(scope, [text]) or _matches_scope(scope, [text.rpartition(":")[2]])
    return globs.is_ignored(text.lstrip("/"), [scope.replace("//", "/")])


def grants(rules: Iterable[str], words: list[str]) -> bool:
    """Whether one of `rules` grants this simple command, exactly as it is written."""
    scopes = [scope for name, scope in map(split_rule, rules) if name == "Bash"]
    return any(scope is None or _matches_scope(scope, words) for scope in scopes)


def granted_programs(rules: Iterable[str]) -> set[str]:
    """The programs that scoped `Bash` rules name."""
    scopes = [scope for name, scope in map(split_rule, rules) if name == "Bash" and scope]
    return {re.split(r"[\s:*]", scope)[0].rpartition("/")[2] for scope in scopes}


def grants_any_command(rules: Iterable[str]) -> bool:
    return ("Bash", None) in map(split_rule, rules)


def is_read_only(words: list[str]) -> bool:
    """Whether a simple command only looks at things."""
    program, *arguments = words
    if program == "sed":
        return _sed_only_prints(arguments)
    if program == "uniq":
        operands = [word for word in arguments if not word.startswith("-")]
        return len(operands) < 2  # It writes to its second.
    if program in _OPTIONS_THAT_ACT:
        return not any(re.match(_OPTIONS_THAT_ACT[program], word) for word in arguments)
    return program in _READ_ONLY


def uses_network(command: str) -> bool:
    """Whether the command starts with a program that is known to."""
    return _NETWORK_PROGRAMS.match(command) is not None


def rule_for(call: ToolCall, granted: Iterable[str] = ()) -> str:
    """The narrowest rules that would allow the call, given those already `granted`."""
    text = subject(call)
    if call.name == "Bash":
        return rule_for_command(text, granted)
    if call.name == "WebFetch" and _host(text):
        return f"WebFetch(domain:{_host(text)})"
    if call.name in EDITORS and not text.startswith(("/", "~", "..")):
        return "Edit(./**)"  # A bare grant would let it write anywhere on the machine.
    return call.name


def rule_for_command(command: str, granted: Iterable[str] = ()) -> str:
    granted = tuple(granted)
    line = shell.parse(command)
    ungranted = [words for words in line.commands if not grants(granted, words)]
    needed = [words for words in ungranted if not is_read_only(words)]
    if not needed and not line.written:
        needed = ungranted  # Nothing else can have been refused, so it was one of the read-only commands.
    rules = [f"Bash({_prefix(words)}:*)" for words in needed]
    if line.written:
        rules.append("Edit(./**)")
    return ", ".join(dict.fromkeys(rules)) or "Bash"


def is_granted(rules: str, granted: Collection[str]) -> bool:
    """Whether `granted` holds each of the `rules` that `rule_for` gave, or a wider one."""
    whole_tools = [name for name, scope in map(split_rule, granted) if scope is None]
    for rule in re.split(r", (?=[A-Z]\w*(?:\(|,|$))", rules):
        if rule not in granted and not any(covers_tool(name, split_rule(rule)[0]) for name in whole_tools):
            return False
    return True


def _sed_only_prints(arguments: list[str]) -> bool:
    """As `sed -n 1,20p FILE` does. Any other script or option might write."""
    if arguments[:1] != ["-n"]:
        return False
    if len(arguments) > 1 and not re.fullmatch(r"[\d,$]+p", arguments[1]):
        return False
    return not any(word.startswith("-") for word in arguments[2:])


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _prefix(words: list[str]) -> str:
    """The program, with its subcommand if it seems to have one: `git log`, but `rm`."""
    if len(words) > 1 and words[0] not in _TAKES_NO_SUBCOMMAND and re.fullmatch(r"[a-z][a-z-]*", words[1]):
        return f"{words[0]} {words[1]}"
    return words[0]


def _matches_scope(scope: str, words: list[str]) -> bool:
    """`git log:*` and `git log *` take any further words, or none. Elsewhere `*` is any text."""
    open_ended = scope.endswith((":*", " *"))
    if open_ended:
        scope = scope[:-2]
    stem = " ".join(scope.replace('"', "").replace("'", "").split())
    # Not a regular expression of our own, which could backtrack without end. Only `*` is wild here.
    glob = re.sub(r"[?\[]", r"[\g<0>]", stem)
    line = " ".join(words)
    return fnmatchcase(line, glob) or (open_ended and fnmatchcase(line, f"{glob} *"))


def _invocations(command: str) -> Iterator[list[str]]:
    for words in shell.parse(command).commands:
        yield from _spellings(words)


def _spellings(words: list[str]) -> Iterator[list[str]]:
    """A command as written, and as what it comes down to: `sudo /bin/kubectl -n a delete` deletes."""
    program = words[0].rpartition("/")[2]
    yield words
    yield [program, *words[1:]]
    for start in range(2, len(words)):
        # Options before the verb, each of which may take a value.
        if not (words[start - 1].startswith("-") or words[start - 2].startswith("-")):
            break
        if not words[1].startswith("-"):
            break
        yield [program, *words[start:]]
    if program in _WRAPPERS:
        for start in range(1, min(len(words), 8)):
            if words[start] not in _WRAPPERS:
                yield from _spellings(words[start:])
    if program in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        yield from _invocations(words[2])
