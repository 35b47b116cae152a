"""Tells from a transcript's tool calls which paths the agent read or ran."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from skill_eval.agents import tool_rules
from skill_eval.models.transcript import ToolCall
from skill_eval.system import shell

TRIAL = "/trial"
"""Stands for a trial's own folder, so that every spelling of a path in it comes down to one."""
WORKSPACE = f"{TRIAL}/home/workspace"
HARNESS = f"{TRIAL}/harness"

_NAMES_ONLY = frozenset(
    "[ [[ basename chmod dirname du echo export fd file find ln ls mkdir printf readlink realpath rm stat "  # noqa: SIM905
    "test touch tree wc which".split()
)
"""Programs that take a file's name, and show or run nothing of its content."""
_SEARCHERS = ("grep", "egrep", "fgrep", "rg")
_SHOWING = ("cat", "head", "tail", "sed", "nl", "less", "more", "bat", "awk", *_SEARCHERS)
_SHELLS = ("sh", "bash", "zsh", "dash")
_SEARCH_FOR_NAMES = re.compile(r"-[a-zA-Z]*[lL][a-zA-Z]*|--files(-with.*)?")
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|deno|bun|pwsh|(ba|z|da)?sh")
_VARIABLE = re.compile(r"\$(?:\{(\w+)(?::?-[^}]*)?\}|(\w+))")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_ALTERNATIVES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_PATH_LIKE = re.compile(r"[\w./*?~-]*/[\w./*?-]*")
_MATCHING_LINE = re.compile(r"^([^:\n]{1,500}):(?!\d+$).", re.MULTILINE)
_MOST_FOLDERS = 4


@dataclass
class Access:
    """What one call did with paths. They are absolute and may have wildcards."""

    call: ToolCall
    opened: set[str] = field(default_factory=set)
    """Read, run or given to a program. A folder among them may have been read in any part."""
    searched: set[str] = field(default_factory=set)
    matched: set[str] = field(default_factory=set)
    """The files from which a search showed lines. Of a folder, it shows only those."""
    is_opaque: bool = False
    """It picks its files in a way that cannot be followed, such as a loop or inline code."""
    mentioned: set[str] = field(default_factory=set)
    """For such a call, whatever looks like a path in it."""


class AccessReader:
    """Reads the calls of one trial in order, since a shell may keep its folder and variables between them."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = {
            "TRIAL": TRIAL,
            "HOME": f"{TRIAL}/home",
            "CLAUDE_PROJECT_DIR": WORKSPACE,
            **variables,
        }
        self._folders = [WORKSPACE]
        """Where the shell may be. The workspace is always among them: not every shell stays where it was sent."""

    def read(self, call: ToolCall) -> Access:
        access = Access(call)
        subject = tool_rules.subject(call)
        if call.name == "Read":
            access.opened.update(self._resolve(subject.replace("\\", "/")))
        elif call.name == "Grep":
            access.searched.update(self._resolve(subject.replace("\\", "/") or "."))
        elif call.name == "Bash":
            folders = self._folders
            self._read_line(subject, access)
            if call.refused:
                self._folders = folders
        if access.searched:
            for path in set(_MATCHING_LINE.findall(call.result)):
                access.matched.update(self._resolve(path))
        return access

    def _read_line(self, text: str, access: Access) -> None:
        pieces = []
        for token in shell.tokenize(text):
            if token.kind == "word" and (assignment := _ASSIGNMENT.fullmatch(token.text)):
                self._variables[assignment[1]] = self._expand(shell.unquote(assignment[2]))
            # `< file` opens the file as an argument would.
            pieces.append(" " if token.text == "<" else token.text)
        line = shell.parse("".join(pieces))
        entered: set[str] = set()
        for words in line.commands:
            if words[0] in ("cd", "pushd"):
                entered.update(words[1:])
                self._change_folder(words[1:])
            else:
                self._read_command([self._expand(word) for word in words], access)
        access.is_opaque |= not line.readable
        if access.is_opaque:
            for path in set(_PATH_LIKE.findall(self._expand(text))) - set(map(self._expand, entered)):
                access.mentioned.update(self._resolve(path))

    def _change_folder(self, arguments: Sequence[str]) -> None:
        targets = [word for word in arguments if not word.startswith("-")]
        folders = list(self._resolve(targets[0])) if targets else []
        self._folders = list(dict.fromkeys([*folders[:_MOST_FOLDERS], WORKSPACE]))

    def _read_command(self, words: Sequence[str], access: Access) -> None:
        program = posixpath.basename(words[0])
        for first, option, script in zip(words, words[1:], words[2:], strict=False):
            if posixpath.basename(first) in _SHELLS and re.fullmatch(r"-\w*c", option):
                self._read_line(script, access)
                return
        operands = list(_list_operands(words))
        access.is_opaque |= _is_opaque(program, words, operands)
        if program in _NAMES_ONLY:
            return
        if program in _SEARCHERS:
            if not any(map(_SEARCH_FOR_NAMES.fullmatch, words[1:])):
                _, *places = [word for word in operands if not word.isdigit()] or [""]
                for place in places or ["."]:
                    access.searched.update(self._resolve(place))
            return
        if "/" in words[0]:
            operands.append(words[0])
        elif plugin := self._variables.get("CLAUDE_PLUGIN_ROOT"):
            operands.append(f"{plugin}/bin/{program}")  # That folder is on the PATH.
        for operand in operands:
            access.opened.update(self._resolve(operand))

    def _expand(self, text: str) -> str:
        known = {**self._variables, "PWD": self._folders[0]}
        text = text.replace("$(pwd)", "$PWD").replace("`pwd`", "$PWD")
        return _VARIABLE.sub(lambda found: known.get(found[1] or found[2], found[0]), text)

    def _resolve(self, word: str) -> Iterator[str]:
        word = re.sub("^~(?=/|$)", self._variables["HOME"], self._expand(word))
        spellings = [word]
        if braces := _ALTERNATIVES.search(word):
            spellings = [
                word[: braces.start()] + each + word[braces.end() :] for each in braces[1].split(",")
            ]
        for folder in self._folders:
            for spelling in spellings:
                yield posixpath.normpath(posixpath.join(folder, spelling))


def _list_operands(words: Sequence[str]) -> Iterator[str]:
    for before, word in pairwise(words):
        if before == "-m" and re.fullmatch(r"[\w.]+", word) and not word.isdigit():
            module = word.replace(".", "/")
            yield from (f"{module}.py", f"{module}/__main__.py")
        elif not word.startswith("-"):
            yield word
        elif "=" in word:
            yield word.partition("=")[2]


def _is_opaque(program: str, words: Sequence[str], operands: Sequence[str]) -> bool:
    if program in ("xargs", "eval") or (program == "find" and not tool_rules.is_read_only(list(words))):
        return True
    if program in _NAMES_ONLY:
        return False
    if any(_INTERPRETER.fullmatch(posixpath.basename(word)) for word in words[:3]):
        has_inline_code = not operands or any(word in ("-c", "-e", "-") for word in words[1:4])
        return has_inline_code or _is_computed(operands[0])
    return _is_computed(words[0]) or (program in _SHOWING and any(map(_is_computed, operands)))


def _is_computed(word: str) -> bool:
    return re.search(r"\$[({A-Za-z_]|`", word) is not None
